// A flame chart: stacks in the order in which they happened, merged only where they are neighbours.
#pragma once

#include "model/call_tree.h"

// Puts samples thread by thread and each thread's by time. Those without a time stay in the file's order.
void chart_order_samples(struct profile *profile);
// Rebuilds a tree's nodes in the order of its profile's samples; `node_of_stack` is of no use afterwards. Returns where
// each node starts, which the caller frees.
amount *chart_unroll(struct call_tree *tree);
