#include "record/read_memo.h"

#include "base/hash.h"

#include <string.h>

bool read_memo_read(struct read_memo *memo, const struct process *process, uint64_t address, void *buffer,
                    size_t size) {
    struct remembered_read *slot = &memo->slots[hash_u64(address) % READ_MEMO_SLOTS];
    if (slot->address == address && slot->size == size && slot->batch == memo->batch && slot->pid == process->pid) {
        memcpy(buffer, slot->bytes, size);
        return true;
    }
    if (!process_read(process, address, buffer, size))
        return false;
    if (size <= sizeof slot->bytes) {
        slot->address = address;
        slot->batch = memo->batch;
        slot->pid = process->pid;
        slot->size = (uint32_t)size;
        memcpy(slot->bytes, buffer, size);
    }
    return true;
}
