// Times the ops of which users make their own layers. peers/torch_ops.py has the same table.

#include "heed/heed.hpp"
#include "program.hpp"

namespace {

using heed::Index;
using Tensor = heed::Tensor<float>;

struct Operands {
  heed::Shape shape;  // [batch, rows, columns]
  Tensor x = heed::randn(shape);
  Tensor y = heed::randn(shape);
  Tensor row = heed::randn({shape[2]});
  Tensor column = heed::randn({shape[1], 1});
  heed::Tensor<bool> mask = x > 0;
  heed::Tensor<Index> rows = heed::randint(0, shape[1], {shape[1]});
  heed::Tensor<Index> places = heed::randint(0, shape[2], shape);
};

#define OP(name, ...) {name, [](const Operands& o) { benchmark::DoNotOptimize((__VA_ARGS__).data()); }}

const std::vector<std::pair<std::string, void (*)(const Operands&)>> ops{
    OP("add", o.x + o.y),
    OP("add-row", o.x + o.row),
    OP("multiply-column", o.x* o.column),
    OP("scale", o.x * 2),
    OP("exp", exp(o.x)),
    OP("tanh", tanh(o.x)),
    OP("gelu", gelu(o.x)),
    OP("compare", o.x > o.y),
    OP("where", where(o.mask, o.x, o.y)),
    OP("sum", sum(o.x)),
    OP("sum-0", sum(o.x, 0)),
    OP("sum-1", sum(o.x, 1)),
    OP("sum-2", sum(o.x, 2)),
    OP("amax-1", amax(o.x, 1)),
    OP("argmax-2", argmax(o.x, 2)),
    OP("softmax-1", softmax(o.x, 1)),
    OP("softmax-2", softmax(o.x, 2)),
    OP("transpose-01", o.x.transpose(0, 1).clone()),
    OP("transpose-12", o.x.transpose(1, 2).clone()),
    OP("cat", heed::cat({o.x, o.y}, 2)),
    OP("index-select", index_select(o.x, 1, o.rows)),
    OP("gather", gather(o.x, 2, o.places)),
    OP("matmul", matmul(o.x, o.y.transpose(1, 2))),
};

const std::vector<std::pair<std::string, heed::Shape>> sizes{
    {"small", {3, 10, 24}}, {"medium", {12, 100, 200}}, {"large", {40, 500, 1000}}};

/// A chain of 4x4 products, forward and backward. It shows what an op costs apart from its arithmetic.
void product_chain(benchmark::State& state) {
  constexpr int links = 100;
  const Tensor a = heed::eye(4).requires_grad_();
  while (state.KeepRunningBatch(links)) {
    Tensor y = heed::ones({4, 4});
    for (int link = 0; link < links; ++link) y = matmul(y, a);
    sum(y).backward();
  }
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run(
      argc, argv, "Times plain ops.", [](CLI::App&) {},
      [] {
        for (const auto& [size, shape] : sizes) {
          for (const auto& [name, op] : ops) {
            bench::add(heed::to_text(name, '/', size), [op, shape](benchmark::State& state) {
              static std::optional<Operands> operands;
              if (!operands || operands->shape != shape) operands = Operands{shape};
              op(*operands);
              while (state.KeepRunning()) op(*operands);
            });
          }
        }
        bench::add("product-chain/4x4", product_chain);
      });
}
