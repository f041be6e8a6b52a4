// Describes itself as HotSpot does, with a version that does not exist, and burns some CPU time. Needs -rdynamic.
#include <stddef.h>
#include <stdint.h>
#include <time.h>

struct entry {
    const char *type, *field, *field_type;
    uint64_t is_static, offset;
    const void *address;
};

static const int major_version = 99;
static const char *const release = "99.0.1+7";

static const struct entry entries[] = {
    {"Abstract_VM_Version", "_vm_major_version", "int", 1, 0, &major_version},
    {"Abstract_VM_Version", "_s_vm_release", "const char*", 1, 0, &release},
    {"StubRoutines", "_call_stub_return_address", "address", 1, 0, &release},
    {0},
};

const struct entry *gHotSpotVMStructs = entries;
uint64_t gHotSpotVMStructEntryArrayStride = sizeof(struct entry);
uint64_t gHotSpotVMStructEntryTypeNameOffset = offsetof(struct entry, type);
uint64_t gHotSpotVMStructEntryFieldNameOffset = offsetof(struct entry, field);
uint64_t gHotSpotVMStructEntryIsStaticOffset = offsetof(struct entry, is_static);
uint64_t gHotSpotVMStructEntryOffsetOffset = offsetof(struct entry, offset);
uint64_t gHotSpotVMStructEntryAddressOffset = offsetof(struct entry, address);

int main(void) {
    while (clock() < CLOCKS_PER_SEC)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return 0;
}
