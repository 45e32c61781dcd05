/* What --help and the man page say of each command. The library has their options, and does their work. */
#include "cli/command.h"

#include <string.h>

static const Command commands[] = {
    {
        .name = "optimize",
        .usage = "INPUT -o OUTPUT",
        .summary = "make a model smaller and faster; the default command",
        .description =
            "Optimizes a TensorFlow GraphDef, MetaGraphDef or SavedModel. It removes dead branches "
            "and unused work, "
            "folds constants and batch norms, inlines functions and hoists work out of loops. The "
            "input's format is "
            "told from its content.\n"
            "A LIST is comma-separated and may repeat; @FILE reads one from a file. The file - is "
            "standard input or "
            "output.",
        .examples = "graphopt classifier.pb -o small.pb --outputs=scores --set is_training=false\n"
                    "graphopt classifier.pb -o exact.pb -O1 --outputs=scores --report=report.json\n"
                    "graphopt classifier.pb -o classifier.pbtxt -O0",
        .most_operands = 1,
    },
    {
        .name = "inspect",
        .usage = "MODEL",
        .summary = "show a model's inputs, outputs and size",
        .description =
            "Describes a model, valid or not: its inputs, outputs and signatures, its ops, parameters, "
            "estimated FLOPs, largest constants and loops, and placeholders that look like training "
            "flags. It ends with a command line that optimizes the model.",
        .examples = "graphopt inspect classifier.pb\n"
                    "graphopt inspect classifier.pb --json",
        .least_operands = 1,
        .most_operands = 1,
    },
    {
        .name = "print",
        .usage = "MODEL",
        .summary = "show a model, one node a line or as a picture",
        .description = "Prints a model, valid or not, with one node a line and long constants cut short.",
        .examples = "graphopt print classifier.pb\n"
                    "graphopt print classifier.pb --format=dot --around=scores | dot -Tsvg > scores.svg",
        .least_operands = 1,
        .most_operands = 1,
    },
    {
        .name = "check",
        .usage = "MODEL",
        .summary = "list what makes a model invalid, or what a reader would refuse",
        .description =
            "Lists a model's faults, one a line: dangling inputs, repeated or illegal names, illegal cycles, "
            "edges between loop frames, and nodes that contradict their op's signature. The exit status is 3 "
            "if there is any.\n"
            "With --target, lists instead what that reader would refuse: each op with a count, an example "
            "and the option that would help. The exit status is 1 if there is any.",
        .examples = "graphopt check classifier.pb",
        .least_operands = 1,
        .most_operands = 1,
    },
    {
        .name = "diff",
        .usage = "A B",
        .summary = "show how two models differ in structure",
        .description =
            "Lists the nodes and functions that only A has (-), that only B has (+), and that differ (~). "
            "The order of nodes, attributes and control inputs, the encoding of tensors and spelt-out "
            "defaults make no difference. The exit status is 1 if anything else does.",
        .examples = "graphopt diff classifier.pb classifier.pb --tolerance=1e-6",
        .least_operands = 2,
        .most_operands = 2,
    },
    {
        .name = "verify",
        .usage = "A B",
        .summary = "check that two models compute the same values",
        .description =
            "Runs both models on the same generated feeds, and prints the largest difference for each output "
            "of A. Variables that they write are compared too. The nodes named by --keep run first.\n"
            "The exit status is 1 if they differ, with the first node that diverges, and 6 if something "
            "could not be evaluated.",
        .examples = "graphopt verify running_sum.gtxt running_sum.gtxt --trials 20\n"
                    "graphopt verify classifier.pb classifier.pb --outputs=scores --set is_training=false",
        .least_operands = 2,
        .most_operands = 2,
    },
    {
        .name = "run",
        .usage = "MODEL --feed NAME=FILE.npy...",
        .summary = "evaluate a model on the CPU",
        .description =
            "Runs a model as TensorFlow would, and prints its outputs. The nodes named by --keep run first, "
            "in order, so that initializers can set up variables and tables. A SavedModel's variables "
            "take their saved values.\n"
            "The exit status is 3 where TensorFlow would fail, and 6 for an op that graphopt cannot "
            "evaluate.",
        .examples = "graphopt run running_sum.gtxt --feed steps=4 --feed start=0.5\n"
                    "graphopt run running_sum.gtxt --feed steps=4 --feed start=0.5 --out-dir results",
        .least_operands = 1,
        .most_operands = 1,
    },
    {
        .name = "batch",
        .usage = "--out-dir DIR [MODEL|FOLDER]...",
        .summary = "optimize many models",
        .description =
            "Optimizes each model with the same options, in worker processes. A model keeps its name "
            "within DIR. A folder is searched for SavedModels and for .pb, .pbtxt, .gtxt and .meta files, "
            "and "
            "DIR "
            "mirrors it. Without an operand, or for -, paths are read from standard input, one a line.\n"
            "A model that fails does not stop the others, and makes the exit status 1.",
        .examples = "graphopt batch --out-dir small -j2 --report=all.json classifier.pb\n"
                    "graphopt batch --out-dir small --check classifier.pb",
        .most_operands = ANY_NUMBER,
        .run = run_batch,
    },
    {
        .name = "transform",
        .usage = "--in_graph=FILE --out_graph=FILE --transforms=RECIPE",
        .summary = "run a recipe written for TensorFlow's transform_graph",
        .description =
            "Takes the command line of transform_graph, as does graphopt itself when it is called by that "
            "name.\n"
            "The transforms are add_default_attributes, flatten_atrous_conv, fold_batch_norms, "
            "fold_constants, "
            "fold_old_batch_norms, inline_partitionedcall, merge_duplicate_nodes, obfuscate_names, "
            "quantize_weights, "
            "remove_attribute, remove_control_dependencies, remove_device, remove_nodes, rename_attribute, "
            "rename_node, rename_op, round_weights, set_device, sort_by_execution_order and "
            "strip_unused_nodes.",
        .examples =
            "graphopt transform --in_graph=classifier.pb --out_graph=folded.pb --inputs=image,is_training "
            "--outputs=scores --transforms='strip_unused_nodes remove_nodes(op=Identity) fold_constants'",
    },
    {
        .name = "generate",
        .usage = "bash|zsh|man|config-schema",
        .summary = "print a shell's completions, the man page or the config's schema",
        .description =
            "Prints a file that a package would have installed, for a program that was copied on its own.",
        .examples = "graphopt generate bash > graphopt.bash",
        .least_operands = 1,
        .most_operands = 1,
        .is_built_in = true,
        .run = run_generate,
    },
};

const Command *command_at(size_t index)
{
    return index < COUNT(commands) ? &commands[index] : NULL;
}

const Command *command_find(const char *name)
{
    for (size_t i = 0; i < COUNT(commands); i++)
        if (strcmp(commands[i].name, name) == 0) return &commands[i];
    return NULL;
}
