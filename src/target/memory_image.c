#include "target/memory_image.h"

#include "target/procfs.h"

#include <elf.h>
#include <sys/mman.h>

enum {
    LARGEST_IMAGE = 512 << 20,
    COPY_STEP = 4096,
    MOST_DYNAMIC_ENTRIES = 256,
};

static bool copy_range(const struct process *process, const struct maps_line *line, int image) {
    char page[COPY_STEP];
    for (uint64_t done = 0; done < line->end - line->start; done += sizeof page) {
        uint64_t offset = line->file_offset + done;
        if (offset > LARGEST_IMAGE)
            return false;
        if (process_read(process, line->start + done, page, sizeof page) &&
            pwrite(image, page, sizeof page, (off_t)offset) != sizeof page)
            return false;
    }
    return true;
}

static bool read_at(int image, uint64_t offset, void *buffer, size_t size) {
    return offset < LARGEST_IMAGE && pread(image, buffer, size, (off_t)offset) == (ssize_t)size;
}

static bool find_dynamic_segment(int image, uint64_t *offset) {
    Elf64_Ehdr header;
    if (!read_at(image, 0, &header, sizeof header) || header.e_type != ET_DYN)
        return false;
    Elf64_Phdr segment;
    for (size_t i = 0;
         i < header.e_phnum && read_at(image, header.e_phoff + i * sizeof segment, &segment, sizeof segment); i++) {
        *offset = segment.p_offset;
        if (segment.p_type == PT_DYNAMIC)
            return true;
    }
    return false;
}

// glibc's loader adds the load address to the dynamic section's pointers, in place. No other value there is so large.
static void undo_relocation(int image, uint64_t load_address) {
    uint64_t offset = 0;
    if (!find_dynamic_segment(image, &offset))
        return;
    Elf64_Dyn entry;
    for (int i = 0; i < MOST_DYNAMIC_ENTRIES && read_at(image, offset, &entry, sizeof entry) && entry.d_tag != DT_NULL;
         i++) {
        if (entry.d_un.d_ptr >= load_address)
            entry.d_un.d_ptr -= load_address;
        if (pwrite(image, &entry, sizeof entry, (off_t)offset) != sizeof entry)
            return;
        offset += sizeof entry;
    }
}

int memory_image_open(const struct process *process, const struct mapping *mapping) {
    AUTO_BUFFER struct buffer maps = {0};
    AUTO_CLOSE int image = memfd_create("wick-image", MFD_CLOEXEC);
    if (image < 0 || !procfs_read(process->live_tid, "maps", &maps))
        return -1;
    AUTO_VECTOR VECTOR(struct maps_line) parts = {0};
    for (struct str rest = buffer_str(&maps); rest.length;) {
        struct maps_line line;
        if (procfs_parse_maps_line(str_take_until(&rest, '\n'), &line) && line.inode == mapping->inode &&
            line.device == mapping->device)
            vector_push(&parts, line);
    }
    if (parts.count == 0 || parts.items[0].file_offset != 0)
        return -1;
    // Backwards, so that a page that is mapped twice ends up as its read-only copy.
    for (size_t i = parts.count; i-- > 0;) {
        if (!copy_range(process, &parts.items[i], image))
            return -1;
    }
    undo_relocation(image, parts.items[0].start);
    return TAKE_FD(image);
}
