// Times each public op at three sizes, alone and with its backward.

#include "cases.hpp"
#include "heed/heed.hpp"

namespace {

using heed::Index;
using Tensor = heed::Tensor<float>;

struct Operands {
  heed::Shape shape;  // [batch, rows, columns]
  Tensor x = heed::randn(shape);
  Tensor x_again = x.clone();
  Tensor y = heed::randn(shape);
  Tensor positive = heed::rand(shape) + 0.1;
  Tensor row = heed::randn({shape[2]});
  Tensor column = heed::randn({shape[1], 1});
  heed::Tensor<double> wide = x.to<double>();
  heed::Tensor<bool> mask = x > 0;
  heed::Tensor<bool> none = heed::zeros<bool>(shape);
  heed::Tensor<bool> allowed = heed::rand({shape[1], shape[1]}) < 0.9;
  heed::Tensor<Index> rows = heed::randint(0, shape[1], {shape[1]});
  heed::Tensor<Index> places = heed::randint(0, shape[2], shape);
  heed::Tensor<Index> labels = heed::randint(0, shape[2], {shape[0], shape[1]});

  static Tensor heads(const Tensor& tokens) { return tokens.slice(2, 0, 29).unsqueeze(0); }

#define OP(name, ...) {name, [this] { return __VA_ARGS__; }}

  std::map<std::string, std::function<Tensor()>> differentiable() {
    return {
        OP("add", x + y),
        OP("add-row", x + row),
        OP("subtract", x - y),
        OP("multiply-column", x * column),
        OP("divide", x / positive),
        OP("scale", x * 2),
        OP("negate", -x),
        OP("exp", exp(x)),
        OP("log", log(positive)),
        OP("sqrt", sqrt(positive)),
        OP("rsqrt", rsqrt(positive)),
        OP("pow", pow(positive, 1.7)),
        OP("cube", pow(x, 3)),
        OP("square", square(x)),
        OP("abs", abs(x)),
        OP("sin", sin(x)),
        OP("cos", cos(x)),
        OP("tanh", tanh(x)),
        OP("sigmoid", sigmoid(x)),
        OP("softplus", softplus(x)),
        OP("floor", floor(x)),
        OP("ceil", ceil(x)),
        OP("round", round(x)),
        OP("clamp", clamp(x, -1, 1)),
        OP("maximum", maximum(x, y)),
        OP("minimum", minimum(x, y)),
        OP("relu", relu(x)),
        OP("gelu", gelu(x)),
        OP("gelu-tanh", gelu_tanh(x)),
        OP("silu", silu(x)),
        OP("dropout", dropout(x, 0.2)),
        OP("where", where(mask, x, y)),
        OP("masked-fill", masked_fill(x, mask, 0)),
        OP("tril", tril(x)),
        OP("triu", triu(x)),
        OP("sum", sum(x)),
        OP("sum-0", sum(x, 0)),
        OP("sum-1", sum(x, 1)),
        OP("sum-2", sum(x, 2)),
        OP("sum-02", sum(x, {0, 2})),
        OP("sum-transposed", sum(x.transpose(1, 2), 1)),
        OP("mean-2", mean(x, 2)),
        OP("var-2", var(x, 2)),
        OP("stddev-1", stddev(x, 1)),
        OP("amax-1", amax(x, 1)),
        OP("amin-2", amin(x, 2)),
        OP("logsumexp-2", logsumexp(x, 2)),
        OP("cumsum-1", cumsum(x, 1)),
        OP("cumsum-2", cumsum(x, 2)),
        OP("topk-5", topk(x, 5).values),
        OP("topk-all", topk(x, x.size(2)).values),
        OP("softmax-1", softmax(x, 1)),
        OP("softmax-2", softmax(x, 2)),
        OP("log-softmax-0", log_softmax(x, 0)),
        OP("log-softmax-2", log_softmax(x, 2)),
        OP("layer-norm", layer_norm(x, row, row)),
        OP("rms-norm", rms_norm(x, row)),
        OP("clone", x.clone()),
        OP("views", x.slice(1, 1).unsqueeze(0).transpose(1, 2)),
        OP("transpose-01", x.transpose(0, 1).clone()),
        OP("transpose-12", x.transpose(1, 2).clone()),
        OP("add-transposed", x.transpose(1, 2) + y.transpose(1, 2)),
        OP("every-other", x.slice(2, 0, x.size(2), 2).clone()),
        OP("unfold", x.unfold(2, 5, 3).clone()),
        OP("flip-1", flip(x, 1)),
        OP("flip-2", flip(x, 2)),
        OP("roll", roll(x, 3, 2)),
        OP("cat", heed::cat({x, y}, 2)),
        OP("stack-last", heed::stack({x, y}, 3)),
        OP("index-select-1", index_select(x, 1, rows)),
        OP("index-select-2", index_select(x, 2, places[0][0])),
        OP("index-add", index_add(x, 1, rows, y)),
        OP("gather", gather(x, 2, places)),
        OP("scatter", scatter(x, 2, places, y)),
        OP("scatter-add", scatter_add(x, 2, places, y)),
        OP("embedding", embedding(labels, x.flatten(0, 1))),
        OP("matmul", matmul(x, y.transpose(1, 2))),
        OP("matrix-vector", matmul(x, row)),
        OP("vector-matrix", matmul(column.flatten(), x)),
        OP("linear", linear(x, y[0], column.flatten())),
        OP("einsum-batched", einsum("brc,bsc->brs", x, y)),
        OP("einsum-dots", einsum("brc,brc->br", x, y)),
        OP("attention", scaled_dot_product_attention(heads(x), heads(y), heads(y))),
        OP("attention-causal", scaled_dot_product_attention(heads(x), heads(y), heads(y), {.causal = true})),
        OP("attention-masked", scaled_dot_product_attention(heads(x), heads(y), heads(y), {.allowed = allowed})),
        OP("attention-weights", attention_weights(heads(x), heads(y))),
        OP("cross-entropy", cross_entropy(x, labels).mean()),
        OP("linear-cross-entropy", linear_cross_entropy(x, y[0], {}, rows.expand(labels.shape())).mean()),
        OP("mse-loss", mse_loss(x, y).mean()),
        OP("l1-loss", l1_loss(x, y).mean()),
        OP("huber-loss", huber_loss(x, y).mean()),
        OP("binary-cross-entropy", binary_cross_entropy_with_logits(x, positive).mean()),
        OP("distillation", distillation_loss(x, y, 2).mean()),
    };
  }

#undef OP
#define OP(name, ...) {name, [this] { (__VA_ARGS__), benchmark::ClobberMemory(); }}

  std::map<std::string, bench::Work> others() {
    return {
        OP("compare", x > y),
        OP("not-and", (!mask) & mask),
        OP("isnan", isnan(x)),
        OP("isfinite", isfinite(x)),
        OP("any", benchmark::DoNotOptimize(any(none))),
        OP("equal", equal(x, x_again)),
        OP("allclose", allclose(x, x_again)),
        OP("count", sum(mask)),
        OP("argmax-1", argmax(x, 1)),
        OP("argmin-2", argmin(x, 2)),
        OP("argmax", argmax(x)),
        OP("nonzero", nonzero(mask)),
        OP("one-hot", one_hot(labels, x.size(2))),
        OP("to-index", x.to<Index>()),
        OP("to-double", x.to<double>()),
        OP("index-to-float", places.to<float>()),
        OP("multiply-indices", places * places),
        OP("remainder", places % 7),
        OP("floor-divide", floor_divide(places, 7)),
        OP("add-in-place", x += y),
        OP("fill", x.fill_(1)),
        OP("copy", x.copy_(y)),
        OP("zeros", heed::zeros(shape)),
        OP("arange", heed::arange(x.numel())),
        OP("linspace", heed::linspace(0, 1, x.numel())),
        OP("eye", heed::eye(x.size(2))),
        OP("rand", heed::rand(shape)),
        OP("randn", heed::randn(shape)),
        OP("randint", heed::randint(0, 1000, shape)),
        OP("randperm", heed::randperm(x.numel())),
        OP("double-exp", exp(wide)),
        OP("double-tanh", tanh(wide)),
        OP("double-softmax", softmax(wide)),
        OP("double-matmul", matmul(wide, wide.transpose(1, 2))),
    };
  }

#undef OP
};

bench::Work forward(const std::string& name, const heed::Shape& shape) {
  const auto operands = std::make_shared<Operands>(Operands{shape});
  const auto others = operands->others();
  return [operands, op = others.contains(name) ? others.at(name) : operands->differentiable().at(name)] { op(); };
}

bench::Work with_backward(const std::string& name, const heed::Shape& shape) {
  const auto operands = std::make_shared<Operands>(Operands{shape});
  std::vector leaves{operands->x, operands->y, operands->positive, operands->row, operands->column};
  for (Tensor& leaf : leaves) leaf.requires_grad_();
  const auto op = operands->differentiable().at(name);
  return [operands, leaves, op, gradient = heed::randn(op().shape())]() mutable {
    op().backward(gradient);
    for (Tensor& leaf : leaves) leaf.zero_grad();
  };
}

/// A hundred 4x4 products, forward and backward. It shows what an op costs apart from its arithmetic.
bench::Work product_chain() {
  return [a = heed::eye(4).requires_grad_()] {
    Tensor y = heed::ones({4, 4});
    for (int link = 0; link < 100; ++link) y = matmul(y, a);
    sum(y).backward();
  };
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_cases(argc, argv, "Times ops.", [] {
    const std::pair<const char*, heed::Shape> sizes[] = {
        {"small", {5, 7, 33}}, {"medium", {11, 93, 187}}, {"large", {23, 301, 709}}};
    Operands names{{1, 1, 1}};
    for (const auto& size : sizes) {
      const auto add = [&](const std::string& name, const char* suffix, auto prepare) {
        bench::add_case(name + suffix + size.first, [=] { return prepare(name, size.second); });
      };
      for (const auto& op : names.differentiable())
        add(op.first, "/", forward), add(op.first, "+backward/", with_backward);
      for (const auto& op : names.others()) add(op.first, "/", forward);
    }
    bench::add_case("product-chain/4x4", product_chain);
  });
}
