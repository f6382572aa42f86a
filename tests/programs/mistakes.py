"""A wrong type at a public call gives one short error that names the rule. Arguments: GCC, and Eigen's headers."""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
MOST_LINES = 40
PRELUDE = """
#include <heed/generate.hpp>
#include <heed/heed.hpp>
#include <heed/train.hpp>
namespace nn = heed::nn;
extern heed::Tensor<float> x;
extern heed::Tensor<double> wide;
extern heed::Tensor<heed::Index> ids;
extern nn::Linear<float> linear;
extern nn::KeyValueCache<float> cache;
extern heed::optim::AdamW<float> optimizer;
extern heed::Batches<int, heed::Tensor<float>> batches;
extern heed::RunFolder folder;
heed::Loss<float> objective(const nn::Linear<float>&, const heed::Tensor<float>&);
struct Counter {
  int count = 0;
  static void members(auto& self, auto&& visit) { visit("count", self.count); }
};
"""

mistakes = [line.split("  // ") for line in (HERE / "mistakes.txt").read_text().splitlines()[1:]]
source = PRELUDE + "".join(f'#line 1 "case{i}"\nvoid f{i}() {{ {code} }}\n' for i, (code, _) in enumerate(mistakes))
flags = ["-std=c++20", "-fsyntax-only", f"-I{HERE}/../../include", "-isystem", sys.argv[2]]
output = subprocess.run([sys.argv[1], *flags, "-xc++", "-"], input=source, text=True, capture_output=True).stderr

# A message belongs to the mistake that it last named.
messages, current = {}, None
for line in output.splitlines():
    if named := re.match(r"case(\d+):", line):
        current = int(named[1])
    if not re.match(r"In file included| +from ", line):
        messages.setdefault(current, []).append(line)

failures = 0
for i, (code, rule) in enumerate(mistakes):
    lines = messages.get(i, [])
    print(f"{len(lines):3} lines: {code}")
    if len(lines) > MOST_LINES or not any(rule in line for line in lines) or not any("error" in line for line in lines):
        failures += 1
        print(f"FAILED: expected an error of at most {MOST_LINES} lines that mentions {rule}, got", *lines, sep="\n")
sys.exit(failures > 0)
