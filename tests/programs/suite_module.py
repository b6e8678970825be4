# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Run one module of rdma-core's suite, and print a line for each test."""

import importlib
import os
import random
import sys
import unittest


def say(verdict: str, test: unittest.TestCase, why: str = "") -> None:
    print(verdict, test.id(), " ".join(why.split())[-200:], sep="\t", flush=True)


def main() -> None:
    module = importlib.import_module
    name = sys.argv.pop(1)
    module("args_parser").parser.parse_args()
    for case in unittest.defaultTestLoader.loadTestsFromModule(module("tests." + name)):
        for test in case if isinstance(case, unittest.TestSuite) else [case]:
            assert isinstance(test, unittest.TestCase)
            # The suite draws its attributes at random, and a failure must be repeatable.
            random.seed(os.environ.get("IBV_TEST_SEED", "1") + test.id())
            result = unittest.TestResult()
            test.run(result)
            if problems := result.errors + result.failures:
                say("FAIL", test, problems[0][1])
            elif result.skipped:
                say("skip", test, result.skipped[0][1])
            else:
                say("pass", test)


if __name__ == "__main__":
    main()
