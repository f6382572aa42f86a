#include "heed/io.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

template <class T>
Tensor<T> flattened(const nn::RecurrentResult<T>& result) {
  const Tensor<T> both = cat({result.output.flatten(), result.state.hidden.flatten()});
  return result.state.cell.defined() ? cat({both, result.state.cell.flatten()}) : both;
}

}  // namespace

TYPE_TO_STRING(kernels::GruCell);
TYPE_TO_STRING(kernels::LstmCell);
#define CELLS kernels::GruCell, kernels::LstmCell

TEST_CASE_TEMPLATE("stacked bidirectional layers match PyTorch, with lengths, biases and a given state", Cell, CELLS) {
  const SafetensorsReader file(fixture("torch/recurrent.safetensors"));
  const std::string name = Cell::parts == 1 ? "gru." : "lstm.";
  const nn::Recurrent<float, Cell> model(3, 5, {.layers = 2, .bidirectional = true});
  const auto weights = nn::named_parameters(model);
  detail::assign_weights(weights, detail::read_weights(file, name + "weight.", weights));
  const auto leaf = [&](const char* part) {
    return file.contains(name + part) ? file.read(name + part).requires_grad_() : Tensor<float>();
  };
  const Tensor<float> x = leaf("input");
  const nn::RecurrentState<float> state{leaf("hidden"), leaf("cell")};

  const Tensor<float> results = flattened(model(x, {Padding::from_lengths({3, 6, 1, 6}, 6), state}));
  CHECK_CLOSE(results, file.read(name + "results"), 1e-5);
  sum(sin(results)).backward();
  CHECK_CLOSE(x.grad(), file.read(name + "grad.input"), 1e-5);
  CHECK_CLOSE(state.hidden.grad(), file.read(name + "grad.hidden"), 1e-5);
  if (state.cell.defined()) CHECK_CLOSE(state.cell.grad(), file.read(name + "grad.cell"), 1e-5);
  for (const auto& weight : weights)
    CHECK_CLOSE(weight.tensor.grad(), file.read(name + "grad.weight." + weight.name), 1e-5);
}

TEST_CASE_TEMPLATE("recurrent layers pass a gradient check, on scattered and empty inputs too", Cell, CELLS) {
  manual_seed(0);
  const nn::Recurrent<double, Cell> model(2, 2, {.layers = 2, .dropout = 0.3, .bias = false});
  for (const std::vector<Index>& lengths : {std::vector<Index>{2, 0, 3}, {0}, {}}) {
    std::vector<Tensor<double>> inputs{scattered(randn<double>({lengths.size(), 3, 2})),
                                       scattered(randn<double>({2, lengths.size(), 2}))};
    for (const Tensor<double>& parameter : nn::parameters<double>(model)) inputs.push_back(parameter);
    const GradcheckResult result = gradcheck(
        [&] { return flattened(model(inputs[0], {Padding::from_lengths(lengths, 3), {inputs[1]}})); }, inputs);
    CHECK_MESSAGE(result, result.mismatch);
  }
}

TEST_CASE_TEMPLATE("a padded sequence has the states that it has alone, in both directions", Cell, CELLS) {
  const nn::Recurrent<float, Cell> model(3, 5, {.bidirectional = true});
  const Tensor<float> x = randn({1, 6, 3});
  nn::RecurrentResult<float> padded = model(x, {.padding = Padding::from_lengths({3}, 6)});
  CHECK(all(padded.output.slice(1, 3) == 0));
  padded.output = padded.output.slice(1, 0, 3);
  CHECK(equal(flattened(padded), flattened(model(x.slice(1, 0, 3)))));
  CHECK_ERROR("the state must have shape [2, 1, 5], got [1, 1, 5]", model(x, {.state = {zeros({1, 1, 5})}}));
}

// Single steps read the weight as it is and whole sequences pack it once, so this also compares those two.
TEST_CASE_TEMPLATE("a carried state continues a sequence", Cell, CELLS) {
  for (const Precision precision : {Precision::fp32, Precision::bf16}) {
    const auto guard = autocast(precision);
    const nn::Recurrent<float, Cell> model(3, 530);
    const Tensor<float> x = randn({1, 2, 3}).requires_grad_();
    const nn::RecurrentResult<float> whole = model(x);
    sum(whole.state.hidden).backward();
    const Tensor<float> gradient = take_gradients<float>({x});
    const nn::RecurrentResult<float> rest = model(x.slice(1, 1), {.state = model(x.slice(1, 0, 1)).state});
    sum(rest.state.hidden).backward();
    CHECK_CLOSE(rest.output, whole.output.slice(1, 1), 1e-5);
    CHECK_CLOSE(x.grad().flatten(), gradient, precision == Precision::fp32 ? 1e-5 : 1e-2);
  }
}
