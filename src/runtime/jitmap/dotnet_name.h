// .NET's names for its code, as C# would write them.
#pragma once

#include "base/buffer.h"
#include "runtime/runtime.h"

// Turns "instance int32 [shop] Shop.Cart::Total(bool)[OptimizedTier1]" into the function `Shop.Cart.Total` of the
// module `shop`, with its tier. The strings are put into `text`. Any other name is left as it is.
void dotnet_rename(struct named_frame *frame, struct buffer *text);
