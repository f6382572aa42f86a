#include "heed/io.hpp"
#include "heed/models.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

constexpr models::LanguageModelOptions tiny_gpt{
    .vocabulary = 11, .max_length = 6, .d_model = 8, .heads = 2, .layers = 2, .init_std = 0.5};

template <class Model>
void check_against_torch(const std::string& name) {
  const SafetensorsReader file(fixture("torch/" + name + ".safetensors"));
  const Model model(tiny_gpt);
  const auto weights = nn::named_parameters(model);
  detail::assign_weights(weights, detail::read_weights(file, "weight.", weights));
  CHECK_CLOSE(model(file.read<Index>("ids")), file.read("logits"), 1e-5);
  model.loss(file.read<Index>("ids"), file.read<Index>("labels")).backward();
  for (const auto& weight : weights) CHECK_CLOSE(weight.tensor.grad(), file.read("grad." + weight.name), 1e-5);
}

/// The last logits of a row that is padded on the left and fed in two pieces, against those of the row alone.
template <class State, class Model>
void check_pieces(const Model& model) {
  const auto guard = no_grad();
  const Tensor<Index> ids = tensor<Index>({{1, 2, 3, 4}, {0, 0, 5, 6}});
  State state;
  model(ids, Padding::from_ids(ids, 0), &state);
  CHECK_CLOSE(model(tensor<Index>({{7}, {8}}), {}, &state)[1][0], model(tensor<Index>({{5, 6, 8}}))[0][2], 1e-5);
}

}  // namespace

TEST_CASE("GPT and BERT match PyTorch's logits and gradients") {
  check_against_torch<models::GPT<float>>("gpt");
  check_against_torch<models::BERT<float>>("bert");
}

TEST_CASE("language models continue from their cache or state") {
  check_pieces<nn::KeyValueCache<float>>(models::GPT<float>(tiny_gpt));
  check_pieces<nn::RecurrentState<float>>(models::GRULanguageModel<float>({11, 4, 6, 2}));
  check_pieces<nn::RecurrentState<float>>(models::LSTMLanguageModel<float>({11, 4, 6, 2}));
}

TEST_CASE("recomputing layers changes neither the gradients nor the random stream") {
  const auto run = [](bool recompute) {
    manual_seed(0);
    const auto guard = autocast(Precision::bf16);
    const nn::Transformer<float> model({.d_model = 8,
                                        .heads = 2,
                                        .encoder_layers = 2,
                                        .decoder_layers = 2,
                                        .dim_feedforward = 8,
                                        .recompute = recompute});
    const Tensor<float> y =
        model(randn({2, 3, 8}), randn({2, 4, 8}), {.source_padding = Padding::from_lengths({1, 3}, 3)});
    const auto later = autocast(Precision::fp32);
    sum(sin(y)).backward();
    return cat({take_gradients(nn::parameters(model)), randn({3})});
  };
  CHECK(equal(run(true), run(false)));

  models::LanguageModelOptions options = tiny_gpt;
  options.recompute = true;
  const Tensor<Index> ids = ones<Index>({1, 2});
  const Loss<float> orphan = models::GPT<float>(options).loss(ids, ids);
  CHECK_ERROR("the model must outlive backward", orphan.backward());
}
