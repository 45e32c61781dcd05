"""Run by python.sh, among the bundled models."""

import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import graphopt

MODEL = Path("classifier.pb")
SERVING = {"outputs": ["scores"], "set": {"is_training": False}}


class Message:
    def SerializeToString(self, *, deterministic=False):
        return MODEL.read_bytes()


class ModuleTest(unittest.TestCase):
    def test_every_kind_of_model_gives_the_same_bytes(self):
        models = [MODEL, str(MODEL), MODEL.read_bytes(), bytearray(MODEL.read_bytes()), Message()]
        with ThreadPoolExecutor(2) as pool:
            results = set(pool.map(lambda model: graphopt.optimize(model, level=1, **SERVING).model, models))
        self.assertEqual(len(results), 1)
        self.assertLess(len(results.pop()), MODEL.stat().st_size)

    def test_options_are_keywords(self):
        result = graphopt.optimize(MODEL, format="gtxt", shape={"image": [1, 16, 16, 3]}, target="tflite", **SERVING)
        self.assertIn(b"shape=[1,16,16,3]", result.model)
        self.assertEqual(result.report["target"]["name"], "tflite")
        self.assertIn("scores", graphopt.optimize(MODEL, explain=["scores"], **SERVING).explanation)

    def test_a_saved_model_is_frozen_or_written_as_a_folder(self):
        frozen = graphopt.optimize("containers/lookup", freeze=True)
        self.assertNotIn("VarHandleOp", frozen.report["after"]["op_counts"])
        graphopt.optimize("containers/lookup", out="served")
        self.assertTrue(Path("served/saved_model.pb").is_file())

    def test_failures_are_exceptions(self):
        self.assertRaisesRegex(graphopt.UsageError, "did you mean", graphopt.optimize, MODEL, freez=True)
        self.assertRaises(graphopt.InvalidModelError, graphopt.optimize, b"\xff\xff\xff")
        self.assertRaises(graphopt.FileError, graphopt.inspect, "absent.pb")
        self.assertRaises(TypeError, graphopt.optimize, 3)
        first, second = (f"x = Placeholder() dtype=f32 shape=[2]\ny = {op}(x)".encode() for op in ("Neg", "Tanh"))
        self.assertRaises(graphopt.DifferenceError, graphopt.verify, first, second)

    def test_warnings_are_warnings(self):
        with self.assertWarnsRegex(graphopt.ModelWarning, "would refuse"):
            graphopt.optimize(MODEL, target="opencv")

    def test_progress_can_cancel(self):
        def stop(step):
            if step == "constant-fold":
                raise InterruptedError

        self.assertRaises(InterruptedError, graphopt.optimize, MODEL, out="never.pb", progress=stop)
        self.assertFalse(Path("never.pb").exists())


unittest.main()
