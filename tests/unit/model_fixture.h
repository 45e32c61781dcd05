/* Models for tests, written as listings. */
#ifndef GRAPHOPT_TESTS_MODEL_FIXTURE_H
#define GRAPHOPT_TESTS_MODEL_FIXTURE_H

#include "format_fixture.h"
#include "graph/ir/model.h"
#include "graph/ir/node.h"

/* The test's state is a Model, which starts empty. */
#define MODEL_TEST(test) cmocka_unit_test_setup_teardown(test, model_setup, model_teardown)
int model_setup(void **state);
int model_teardown(void **state);

/* Fills the test's model, and returns its top-level graph. */
Graph *load_listing(void **state, const char *listing);

/* From "name", "name:1" or "^name". Both fail the test if there is no such node. */
Port port_named(const Graph *graph, const char *name);
Node *node_named(const Graph *graph, const char *name);

#endif
