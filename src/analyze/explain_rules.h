// The rules of `explain`. Each reports what it finds to the inquiry, or nothing, and is a row of the table in
// explain.c.
#pragma once

#include "analyze/explain_study.h"

typedef void explain_rule(struct inquiry *inquiry);

// explain_cost.c
explain_rule rule_hottest_leaf, rule_new_in_range;
// explain_runtime.c
explain_rule rule_gc_pressure, rule_jit_compilation, rule_boxing, rule_repeated_deoptimisation;
// explain_waits.c
explain_rule rule_lock_contention, rule_mostly_waiting, rule_starved, rule_little_cpu;
// explain_doubts.c
explain_rule rule_few_samples, rule_broken_stacks, rule_unnamed_code, rule_lost_samples;
