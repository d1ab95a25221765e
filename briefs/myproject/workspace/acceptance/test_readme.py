import re
import shlex
import unittest

from acceptance import ROOT, spend

# A line `$ python3 spend.py ...`, then its output, up to the next command or the end of the code block.
EXAMPLE = re.compile(r"^\$ python3 spend\.py (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)


class ReadmeTest(unittest.TestCase):
    def setUp(self):
        self.examples = EXAMPLE.findall((ROOT / "README.md").read_text(encoding="utf-8"))

    def test_each_new_flag_has_an_example(self):
        commands = " ".join(arguments for arguments, _ in self.examples)
        self.assertIn("--month", commands)
        self.assertIn("--json", commands)

    def test_each_example_shows_its_real_output(self):
        for arguments, shown in self.examples:
            with self.subTest(arguments):
                result = spend(*shlex.split(arguments))
                self.assertEqual(shown.strip(), (result.stdout + result.stderr).strip())
