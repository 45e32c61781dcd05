#include "passes/functional/loop_test.h"

#include "eval/infer_calls.h"

Verdict test_on(const Call *call, const Fact *variables, Arena *arena)
{
    bool truth = false;
    if (!fact_truth(infer_results(call->callees[WHILE_COND], variables, arena), &truth)) return TEST_UNKNOWN;
    return truth ? TEST_TRUE : TEST_FALSE;
}

const Fact *start_values(const Call *call, Arena *arena)
{
    Fact *facts = NEW_ARRAY(arena, Fact, call->argument_count);
    for (int32_t i = 0; i < call->argument_count; i++) {
        facts[i] = *input_fact(call->node, i);
        if (facts[i].dtype == DT_INVALID) facts[i] = FACT_UNKNOWN(node_output_type(call->node, i));
    }
    return facts;
}
