#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

template <class Model>
void disturb_adapters(Model& model) {
  const auto guard = no_grad();
  for (Tensor<double>& weight : nn::parameters<double>(model)) {
    if (weight.requires_grad()) weight.copy_(randn<double>(weight.shape()));
  }
}

}  // namespace

TEST_CASE("adapters start as no change, freeze the rest, and have right gradients") {
  manual_seed(0);
  for (const bool lora : {true, false}) {
    nn::TransformerEncoderLayer<double> block(
        {.d_model = 4, .heads = 2, .dim_feedforward = 3, .dropout = 0, .activation = Activation::gelu});
    const Tensor<double> x = randn<double>({2, 3, 4});
    const Tensor<double> before = block(x).detach();
    const auto all = [](const std::string&) { return true; };
    lora ? nn::adapt<nn::Lora, double>(block, all, nn::LoraOptions{.rank = 2})
         : nn::adapt<nn::Bottleneck, double>(block, all, 2);
    CHECK_CLOSE(block(x).detach(), before, 1e-12);
    CHECK(!block.self_attention.query.weight.requires_grad());
    CHECK_ERROR("has an adapter already", nn::adapt<nn::Bottleneck, double>(block, all, 2));

    disturb_adapters(block);
    std::vector<Tensor<double>> learning = nn::parameters<double>(block);
    std::erase_if(learning, [](const Tensor<double>& weight) { return !weight.requires_grad(); });
    CHECK(learning.size() == (lora ? 12 : 24));
    CHECK(gradcheck([&] { return block(x); }, learning));
  }
}

TEST_CASE("merging LoRA keeps the results, also where layers share a weight") {
  nn::Sequential<double> model{nn::Linear<double>(3, 3), nn::ReLU{}, nn::Linear<double>(3, 3)};
  const auto layers = nn::named_modules<nn::Linear<double>>(model);
  REQUIRE(layers.size() == 2);
  layers[1].module->weight = layers[0].module->weight;
  nn::adapt<nn::Lora, double>(model, [](const std::string& name) { return name == "2"; }, nn::LoraOptions{});
  disturb_adapters(model);
  const Tensor<double> x = randn<double>({5, 3});
  const Tensor<double> adapted = model(x).detach();
  nn::merge_lora<double>(model);
  CHECK(nn::parameters<double>(model).size() == 3);
  CHECK_CLOSE(model(x), adapted, 1e-10);
}

TEST_CASE("a layer that is tied to an embedding is refused, and nothing changes") {
  struct Tied {
    nn::Embedding<float> embed{5, 3};
    nn::Linear<float> head{3, 5};
    static void members(Tied& self, nn::Visitor& visit) {
      visit("embed", self.embed);
      visit("head", self.head);
    }
  } model;
  model.head.weight = model.embed.weight;
  CHECK_ERROR("embed.weight is tied to a wanted Linear",
              nn::adapt<nn::Lora>(model, [](const std::string&) { return true; }, nn::LoraOptions{}));
  CHECK(model.head.weight.requires_grad());
  CHECK(!model.head.adapter);
}

TEST_CASE("an adapter is never passed over where its layer is fused") {
  const auto any_name = [](const std::string&) { return true; };
  nn::Linear<float> head(3, 5);
  nn::adapt<nn::Lora>(head, any_name, nn::LoraOptions{});
  const Tensor<float> x = randn({4, 3});
  head.loss(x, arange(4)).backward();
  CHECK(any(nn::adapter_of<nn::Lora>(head)->up.grad() != 0));
  nn::GRU<float> gru(3, 2);
  nn::adapt<nn::Lora>(gru, any_name, nn::LoraOptions{});
  CHECK_ERROR("the state's projection is fused, so it must have no adapter", gru(x.unsqueeze(0)));
}
