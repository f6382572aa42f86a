// Every op against PyTorch and against differences: on contiguous, scattered and empty inputs.
// `fixtures/make_torch_fixtures.py` has the same table.

#include <map>

#include "heed/io.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

Tensor<Index> cycle(const Shape& shape, Index size) {
  return detail::generated<Index>(shape, [size](Index i) { return i * 7 / 2 % size; });
}

template <class T>
Tensor<Index> labels(const Tensor<T>& x) {
  return cycle(x.shape().without(2), 6) - 1;
}

constexpr CrossEntropyOptions smoothed{.ignore_index = -1, .label_smoothing = 0.1};

template <class T>
using Op = Tensor<T> (*)(const std::vector<Tensor<T>>&);

#define OP(name, ...) {name, [](const std::vector<Tensor<T>>& x) -> Tensor<T> { return __VA_ARGS__; }}

template <class T>
const std::map<std::string, Op<T>> ops{
    OP("reshape", x[0].reshape({x[0].size(0), 2, 10})),
    OP("flatten", x[0].flatten(0, 1)),
    OP("transpose", x[0].transpose(0, 2)),
    OP("permute", x[0].permute({2, 0, 1})),
    OP("slice", x[0].slice(1, -3).slice(2, 1, 5, 2)),
    OP("select", x[0].select(1, -2)),
    OP("split", x[0].split(2, 2)[0] * x[0].split(2, 2)[2]),
    OP("chunk", x[0].chunk(2, 1)[1]),
    OP("squeeze", x[0].squeeze(1).unsqueeze(-1)),
    OP("expand", x[0].expand({2, -1, 4, 5})),
    OP("clone", x[0].clone()),
    OP("cat", cat({x[0], x[1], x[0]}, 1)),
    OP("stack", stack(x, -1)),
    OP("neg", -x[0]),
    OP("add", x[0] + x[1]),
    OP("sub", x[0] - x[1]),
    OP("mul", x[0] * x[1]),
    OP("div", x[0] / (x[1] * x[1] + 1)),
    OP("scalars", (2 - x[0]) * 3 + 1 / (x[0] * x[0] + 0.5)),
    OP("exp", exp(x[0])),
    OP("log", log(abs(x[0]) + 0.1)),
    OP("sqrt", sqrt(abs(x[0]) + 0.1)),
    OP("rsqrt", rsqrt(abs(x[0]) + 0.1)),
    OP("pow", pow(x[0], 3) + pow(abs(x[0]) + 0.5, -1.5)),
    OP("sin", sin(x[0])),
    OP("cos", cos(x[0])),
    OP("tanh", tanh(x[0])),
    OP("sigmoid", sigmoid(x[0])),
    OP("abs", abs(x[0])),
    OP("square", square(x[0])),
    OP("clamp", clamp(x[0], -0.5, 0.75)),
    OP("maximum", maximum(x[0], x[1])),
    OP("minimum", minimum(x[0], x[1])),
    OP("relu", relu(x[0])),
    OP("gelu", gelu(x[0])),
    OP("gelu_tanh", gelu_tanh(x[0])),
    OP("silu", silu(x[0])),
    OP("where", where(x[0] > x[1], x[0], x[1] * 2)),
    OP("masked_fill", masked_fill(x[0], x[0] <= 0, 3)),
    OP("tril", tril(x[0], -1)),
    OP("triu", triu(x[0], 1)),
    OP("sum", sum(x[0])),
    OP("sum_dims", sum(x[0], {0, 2})),
    OP("mean", mean(x[0], 1, true)),
    OP("var", var(x[0], -1)),
    OP("amax", amax(x[0], {1, 2})),
    OP("amin", amin(x[0], 1)),
    OP("logsumexp", logsumexp(x[0], 1)),
    OP("topk", topk(x[0], 3, 1).values),
    OP("index_select", index_select(x[0], 1, cycle({6}, 4))),
    OP("index_add", index_add(x[0], 1, cycle({6}, 4), x[1])),
    OP("embedding", embedding(cycle(x[1].shape(), 4), x[0]) + x[1].unsqueeze(-1)),
    OP("gather", gather(x[0], 1, cycle({x[0].size(0), 6, 3}, 4))),
    OP("scatter", scatter(x[0], 2, cycle(x[1].shape(), 5), x[1])),
    OP("scatter_add", scatter_add(x[0], 1, cycle(x[1].shape(), 4), x[1])),
    OP("matmul", matmul(x[0], x[1])),
    OP("matmul_inner", matmul(x[0], x[1])),
    OP("matmul_batched", matmul(x[0], x[1])),
    OP("matmul_tall", matmul(x[0], x[1])),
    OP("matmul_vectors", matmul(matmul(x[0], x[1]), x[2])),
    OP("einsum", einsum("bqd, bkd, k -> qb", x)),
    OP("einsum_implicit", einsum("...ij,...jk", x[0], x[1])),
    OP("einsum_diagonal", einsum("ibi,j->jbi", x)),
    OP("softmax", softmax(x[0], 1)),
    OP("log_softmax", log_softmax(x[0])),
    OP("layer_norm", layer_norm(x[0], x[1], x[2])),
    OP("linear", linear(x[0], x[1], x[2])),
    OP("linear_relu", linear(x[0], x[1], {}, {.activation = Activation::relu})),
    OP("linear_tail", linear(x[0], x[1], x[2], {.activation = Activation::gelu, .residual = x[0]})),
    OP("cross_entropy", cross_entropy(x[0], labels(x[0]), smoothed).sum),
    OP("cross_entropy_per_label", cross_entropy_per_label(x[0], labels(x[0]), smoothed)),
    OP("linear_cross_entropy", linear_cross_entropy(x[0], x[1], x[2], labels(x[0]), smoothed).sum),
    OP("mse_loss", mse_loss(x[0], x[1]).sum),
    OP("attention", scaled_dot_product_attention(x[0], x[1], x[2], {.bias = x[3]})),
    OP("attention_causal", scaled_dot_product_attention(x[0], x[1], x[2], {.causal = true, .bias = x[3]})),
    OP("attention_weights", attention_weights(x[0], x[1])),
    OP("unfold", x[0].unfold(2, 3, 1) + x[0].unfold(2, 3, 9)),
    OP("unfold_apart", x[0].unfold(1, 2, 2)),
    OP("flip", flip(x[0], 1) * flip(x[0], -1)),
    OP("roll", roll(x[0], 7, 2) * roll(x[0], -1, 0)),
    OP("cumsum", cumsum(x[0], 1) * cumsum(x[0], -1)),
    OP("rounding", floor(x[0]) + 3 * ceil(x[0]) + 9 * round(x[0]) + x[0]),
    OP("softplus", softplus(x[0])),
    OP("stddev", stddev(x[0], 1, {.correction = 0})),
    OP("log_softmax_middle", log_softmax(x[0], 1)),
    OP("one_hot", x[0] * one_hot<T>(cycle(x[0].shape().without(2), 5), 5)),
    OP("nonzero", nonzero(x[0] > 0).template to<T>() + sum(x[0])),
    OP("remainder", x[0] * ((cycle(x[0].shape(), 11) - 5) % 3 + (cycle(x[0].shape(), 11) - 5) % -4).template to<T>()),
    OP("floor_divide", x[0] * floor_divide(cycle(x[0].shape(), 11) - 5, 3).template to<T>()),
    OP("l1_loss", l1_loss(x[0], x[1]).sum),
    OP("huber_loss", huber_loss(x[0], x[1], 0.7).sum),
};

/// Calls `check(op, inputs, prefix)` for each case of the fixture, with contiguous and with scattered inputs.
template <class T, class Check>
void for_each_case(const SafetensorsReader& file, Check check) {
  std::size_t cases = 0;
  for (const std::string& name : file.names()) {
    if (!name.ends_with(".result")) continue;
    ++cases;
    const std::string prefix = name.substr(0, name.rfind('.') + 1);
    for (const bool scatter : {false, true}) {
      INFO(prefix, " scattered: ", scatter);
      std::vector<Tensor<T>> inputs;
      while (file.contains(to_text(prefix, "input", inputs.size()))) {
        const Tensor<T> input = file.read<T>(to_text(prefix, "input", inputs.size()));
        inputs.push_back((scatter ? scattered(input) : input.clone()).requires_grad_());
      }
      check(ops<T>.at(name.substr(0, name.find('.'))), inputs, prefix);
    }
  }
  CHECK(cases == 2 * ops<T>.size());
}

}  // namespace

TEST_CASE_TEMPLATE("every op gives PyTorch's results and gradients", T, float, double) {
  const SafetensorsReader file(fixture("torch/ops.safetensors"));
  for_each_case<T>(file, [&](Op<T> op, const std::vector<Tensor<T>>& inputs, const std::string& prefix) {
    const Tensor<T> result = op(inputs);
    CHECK_CLOSE(result, file.read<T>(prefix + "result"), 1e-5);
    sum(sin(result)).backward();
    for (std::size_t i = 0; i < inputs.size(); ++i)
      CHECK_CLOSE(inputs[i].grad(), file.read<T>(to_text(prefix, "grad", i)), 5e-5);
  });
}

TEST_CASE("every op passes a gradient check") {
  for_each_case<double>(SafetensorsReader(fixture("torch/ops.safetensors")),
                        [](Op<double> op, const auto& inputs, const std::string&) {
                          const GradcheckResult result = gradcheck([&] { return op(inputs); }, inputs);
                          CHECK_MESSAGE(result, result.mismatch);
                        });
}

TEST_CASE("ops that PyTorch cannot mirror pass a gradient check") {
  manual_seed(0);
  for (const Index batch : {2, 0}) {
    for (const bool scatter : {false, true}) {
      const auto input = [&](const Shape& shape) {
        return scatter ? scattered(randn<double>(shape)) : randn<double>(shape);
      };
      const Tensor<double> x = input({batch, 2, 3, 4});
      const Tensor<double> w = input({4, 4});
      const Padding padding = Padding::keeping(cycle({batch, 2}, 3) != 1);
      CHECK(gradcheck([&] { return dropout(x, 0.4); }, {x}));
      CHECK(gradcheck([&] { return linear(x, w, w[0], {Activation::relu, 0.4, x}); }, {x, w}));
      CHECK(gradcheck([&] { return linear(x, w, {}, {Activation::relu, 0.4}); }, {x, w}));
      CHECK(gradcheck([&] { return scaled_dot_product_attention(x, x, x, {.causal = true, .dropout = 0.4}); }, {x}));
      CHECK(gradcheck([&] { return padding.unpack(square(padding.pack(x))); }, {x}));
      CHECK(gradcheck(
          [&] { return scatter_add(x, 3, cycle(x.shape(), 2), heed::scatter(x, 3, cycle(x.shape(), 2), x)); }, {x}));
    }
  }
}
