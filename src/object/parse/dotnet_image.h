// .NET's precompiled ("ReadyToRun") assemblies, which are PE files even on Linux, with Windows' x64 unwind data.
#pragma once

#include "object/parse/unwind_builder.h"

// If `file->bytes` are such an image, fills in the file's segments and `image_functions`.
bool dotnet_image_read_headers(struct elf_file *file);
void unwind_add_dotnet_image(struct unwind_builder *builder, const struct elf_file *file);
