#include "support/checkpoints.hpp"

using namespace heed;
using namespace heed::testing;

TEST_CASE("old names load: without the prefix, with gamma and beta, and beside buffers") {
  TinyCheckpoint bert("bert.MaskedLM");
  for (const auto& [name, tensor] : std::exchange(bert.weights, {})) {
    std::string old = name.substr(name.starts_with("bert.") ? 5 : 0);
    if (const auto norm = old.find("LayerNorm."); norm != std::string::npos)
      old = old.substr(0, norm + 10) + (old.ends_with("bias") ? "beta" : "gamma");
    bert.weights[old] = tensor;
  }
  bert.weights["embeddings.position_ids"] = zeros({1, 14});
  bert.weights["cls.seq_relationship.bias"] = zeros({2});
  CHECK(bert.mismatch(bert.load()) == "");

  TinyCheckpoint gpt2("gpt2.CausalLM");
  gpt2.weights["transformer.h.0.attn.bias"] = ones({1, 1, 24, 24});
  gpt2.weights["transformer.h.0.attn.masked_bias"] = ones({});
  CHECK(gpt2.mismatch(gpt2.load()) == "");
  gpt2.weights.erase("transformer.h.0.attn.c_attn.bias");
  CHECK_ERROR("the weight transformer.h.0.attn.c_attn.bias is missing", gpt2.load());
}

TEST_CASE("a tied head is the embedding whichever of them the file has, unless the two differ") {
  TinyCheckpoint gpt2("gpt2.CausalLM");
  const auto is_tied = [&] {
    const Pretrained model = gpt2.load();
    return model.head.out && model.head.out->weight.is_same(model.embedding.tokens.weight);
  };
  CHECK(is_tied());
  gpt2.weights["lm_head.weight"] = gpt2.weights.at("transformer.wte.weight");
  CHECK(is_tied());
  gpt2.weights["transformer.wte.weight"] = zeros({13, 8});
  CHECK(!is_tied());
  gpt2.weights.erase("transformer.wte.weight");
  CHECK(gpt2.mismatch(gpt2.load()) == "");

  TinyCheckpoint flan("flan-t5.Seq2SeqLM");
  flan.config.erase("scale_decoder_outputs");
  flan.config["tie_word_embeddings"] = false;
  CHECK(flan.mismatch(flan.load()) == "");
  flan.weights.erase("lm_head.weight");
  CHECK_ERROR("the weight lm_head.weight is missing", flan.load());
}

TEST_CASE("a config that does not fit the weights, or that heed cannot obey, is an error that says where") {
  const auto load_with = [](const char* name, const char* changes) {
    TinyCheckpoint checkpoint(name);
    checkpoint.config.update(Json::parse(changes));
    checkpoint.load();
  };
  CHECK_ERROR("intermediate.dense.weight must have shape [4000000, 8], got [6, 8]",
              load_with("bert.MaskedLM", R"({"intermediate_size": 4000000})"));
  CHECK_ERROR("no place for the weight encoder.layer.1.", load_with("bert.MaskedLM", R"({"num_hidden_layers": 1})"));
  CHECK_ERROR("bert.encoder.layer.2.attention.self.query.weight is missing",
              load_with("bert.MaskedLM", R"({"num_hidden_layers": 3})"));
  CHECK_ERROR("config.json: num_hidden_layers must be a whole number from 1 to 1024, got 1000000000",
              load_with("bert.MaskedLM", R"({"num_hidden_layers": 1000000000})"));
  CHECK_ERROR("hidden_size must be a whole number", load_with("bert.MaskedLM", R"({"hidden_size": "8"})"));
  CHECK_ERROR("the heads must divide the width 8, got 3", load_with("bert.MaskedLM", R"({"num_attention_heads": 3})"));
  CHECK_ERROR(R"(position_embedding_type = "relative_key" is not implemented)",
              load_with("bert.MaskedLM", R"({"position_embedding_type": "relative_key"})"));
  CHECK_ERROR(R"(hidden_act = "mish" is not implemented)", load_with("bert.MaskedLM", R"({"hidden_act": "mish"})"));
  CHECK_ERROR("is_decoder = true is not implemented", load_with("bert.MaskedLM", R"({"is_decoder": true})"));
  CHECK_ERROR(R"(model_type = "mamba" is not implemented; heed has albert)",
              load_with("bert.MaskedLM", R"({"model_type": "mamba"})"));
  CHECK_ERROR(R"(rope_type = "yarn" is not implemented)",
              load_with("llama.CausalLM", R"({"rope_parameters": {"rope_type": "yarn"}})"));
  CHECK_ERROR("quantization_config", load_with("llama.CausalLM", R"({"quantization_config": {"bits": 4}})"));
  CHECK_ERROR("has no head for this task", TinyCheckpoint("gpt2.CausalLM").load({.task = Task::masked_lm}));
}

TEST_CASE("rotary settings are read in both spellings, and a null window is none") {
  TinyCheckpoint llama("llama.CausalLM");
  llama.config["rope_scaling"] = llama.config["rope_parameters"];
  llama.config.erase("rope_parameters");
  llama.config["rope_scaling"].erase("rope_theta");
  CHECK(llama.mismatch(llama.load()) != "");
  llama.config["rope_theta"] = 50;
  CHECK(llama.mismatch(llama.load()) == "");

  TinyCheckpoint mistral("mistral.CausalLM");
  mistral.config["sliding_window"] = nullptr;
  CHECK(mistral.load().body.layers[0].self_attention.window == 0);
  mistral.config.erase("sliding_window");
  mistral.config["eos_token_id"] = {5, 7};
  const Pretrained model = mistral.load();
  CHECK(model.body.layers[0].self_attention.window == 4096);
  CHECK(model.generation_defaults().end_ids == std::vector<Index>{5, 7});
}

TEST_CASE("shards load, and an index cannot lead out of the folder") {
  const TinyCheckpoint checkpoint("bart.Seq2SeqLM");
  SafetensorsWriter shards[2];
  Json index;
  for (std::size_t count = 0; const auto& [name, tensor] : checkpoint.weights) {
    shards[count % 2].add(name, tensor);
    index["weight_map"][name] = to_text(count++ % 2, ".safetensors");
  }
  for (const int shard : {0, 1}) shards[shard].save(checkpoint.folder / to_text(shard, ".safetensors"));
  checkpoint.folder.with("config.json", checkpoint.config.dump());
  CHECK_ERROR("model.safetensors", Pretrained::load(checkpoint.folder.path()));
  checkpoint.folder.with("model.safetensors.index.json", index.dump());
  CHECK(checkpoint.mismatch(Pretrained::load(checkpoint.folder.path())) == "");
  index["weight_map"]["x"] = "../0.safetensors";
  checkpoint.folder.with("model.safetensors.index.json", index.dump());
  CHECK_ERROR("../0.safetensors", Pretrained::load(checkpoint.folder.path()));
}

TEST_CASE("a head that the checkpoint lacks is an error unless a new one is asked for") {
  const TinyCheckpoint checkpoint("roberta.MaskedLM");
  CHECK_ERROR("classifier.dense.weight is missing; to start a new head",
              checkpoint.load({.task = Task::classification}));
  const std::vector<std::string> labels{"a", "b", "c", "d"};
  const Pretrained model = checkpoint.load({.task = Task::classification, .new_head = true, .labels = labels});
  CHECK_ERROR("saving would drop the weight lm_head.", model.save(checkpoint.folder.path()));
  model.save(checkpoint.folder / "saved");
  const Pretrained again = Pretrained::load(checkpoint.folder / "saved");
  CHECK(again.labels() == labels);
  CHECK(equal(checkpoint.logits(again), checkpoint.logits(model)));
  CHECK(checkpoint.logits(again).shape() == Shape{2, 4});
}

TEST_CASE("saving over another model takes away that one's tokenizer, and nothing else") {
  const TinyCheckpoint checkpoint("gpt2.CausalLM");
  const Pretrained model = checkpoint.load();
  const TemporaryFolder target;
  const Path tokenizer = target.with("tokenizer.json", "{}");
  const Path notes = target.with("notes.txt", "mine");
  model.save(target.path());
  CHECK(exists(tokenizer));
  model.save(target.path());
  CHECK(!exists(tokenizer));
  CHECK(exists(notes));
}

TEST_CASE("a model takes as many tokens as it has positions, and generation ends with them") {
  const Pretrained roberta = TinyCheckpoint("roberta.MaskedLM").load();
  CHECK(roberta.max_length() == 12);
  CHECK(roberta({full<Index>({1, 12}, 3)}).size(1) == 12);
  CHECK_ERROR("there are 12 positions, got a length of 13", roberta({full<Index>({1, 13}, 3)}));
  CHECK_ERROR("generating needs a causal", roberta.generate({{3}}, {}));

  const Pretrained gpt2 = TinyCheckpoint("gpt2.CausalLM").load();
  const auto results = gpt2.generate({std::vector<Index>(20, 3), {3}}, {.max_new_tokens = 9});
  CHECK(results[0].tokens.size() == 5);
  CHECK(results[1].tokens.size() == 9);
  CHECK_ERROR("a prompt may have 24 tokens, got 25", gpt2.generate({std::vector<Index>(25, 3)}, {}));
}

TEST_CASE("smaller weights stay close to fp32, keep their ties, and neither learn nor save") {
  manual_seed(0);
  TinyCheckpoint wide("mistral.CausalLM");
  wide.config.update({{"hidden_size", 64}, {"head_dim", 16}, {"intermediate_size", 96}, {"vocab_size", 40}});
  const Config config(wide.config);
  const Blueprint blank = families::llama({config, Task::causal_lm, 0});
  for (const auto& [name, tensor, aliases] : nn::named_parameters(blank.network))
    wide.weights[detail::stored_names(blank, name)[0].theirs] = tensor;
  const Tensor<float> exact = wide.logits(wide.load()).detach();
  for (const auto& [format, limit] :
       {std::pair(WeightFormat::bf16, 0.01), {WeightFormat::int8, 0.02}, {WeightFormat::int4, 0.2}}) {
    const Pretrained model = wide.load({.weights = format});
    const Tensor<float> logits = wide.logits(model);
    const double error = std::sqrt(sum(square(logits - exact)).item() / sum(square(exact)).item());
    CHECK(0 < error);
    CHECK(error < limit);
    CHECK(!logits.requires_grad());
    CHECK(nn::parameter_count(model) == nn::parameter_count(blank.network));
    CHECK_ERROR("is quantised", model.save(wide.folder / "saved"));
  }
}

TEST_CASE("a model outlives a copy over its folder, and mapped weights give the same results") {
  const TinyCheckpoint bert("bert.MaskedLM");
  CHECK(bert.mismatch(bert.load({.map_weights = true})) == "");
  const Pretrained model = bert.load();
  std::filesystem::resize_file(bert.folder / "model.safetensors", 0);  // As `cp` starts.
  CHECK(bert.mismatch(model) == "");
}
