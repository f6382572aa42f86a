#pragma once

// What each parser is fed, and what is then done with its result. Any outcome but success or `heed::Error` is a fault.

#include "heed/data.hpp"
#include "heed/optim.hpp"
#include "heed/pretrained.hpp"
#include "heed/text.hpp"
#include "heed/train.hpp"
#include "support/files.hpp"

namespace heed::testing::fuzz {

using Inputs = std::vector<std::string>;

struct Target {
  Inputs (*seeds)();
  void (*run)(std::string_view input, const TemporaryFolder& scratch);
};

/// As a file holds a count.
inline std::string eight_bytes(std::size_t count) { return {reinterpret_cast<const char*>(&count), sizeof count}; }

/// An input is a whole file, or a header that gets the first fixture's data.
inline const Target safetensors{
    [] {
      const std::string file = read_file(fixture("torch/types.safetensors"));
      return Inputs{file, file.substr(8, file.rfind("}}") - 6), read_file(fixture("run_v1/model.safetensors"))};
    },
    [](std::string_view input, const TemporaryFolder& scratch) {
      static const std::string file = read_file(fixture("torch/types.safetensors"));
      static const std::string data = file.substr(file.find_first_not_of(' ', file.rfind("}}") + 2));
      SafetensorsReader reader(
          scratch.with("file", input.starts_with('{') ? to_text(eight_bytes(input.size()), input, data) : input));
      for (const std::string& name : reader.names()) sum(reader.map(name)), reader.read<double>(name);
      for (const std::string& name : reader.names()) reader.read<Index>(name);
    }};

struct Digits {
  nn::Embedding<float> embed{7, 4};
  nn::Linear<float> head{4, 7};

  static void members(auto& self, auto&& visit) { visit("embed", self.embed), visit("head", self.head); }
};

/// An input is a checkpoint's description, from which a run goes on.
inline const Target checkpoint{
    [] { return Inputs{SafetensorsReader(fixture("run_v1/checkpoint.safetensors")).metadata().at("heed_checkpoint")}; },
    [](std::string_view input, const TemporaryFolder& scratch) {
      static const SafetensorsReader sound(fixture("run_v1/checkpoint.safetensors"));
      SafetensorsWriter file;
      for (const std::string& name : sound.names()) file.add(name, sound.read(name));
      file.metadata["heed_checkpoint"] = parse_json(input, "input").dump();
      file.save(scratch / "checkpoint.safetensors");
      std::filesystem::remove(scratch / "metrics.jsonl");
      Digits model;
      optim::AdamW optimizer(nn::parameters(model));
      optimizer.schedule = optim::cosine_decay({.warmup_steps = 2, .total_steps = 7});
      TokenWindows windows({1, 2, 3, 4}, 2);
      const auto objective = [](const Digits& same, const TextBatch& batch) {
        return cross_entropy(same.head(same.embed(batch.ids)), batch.labels);
      };
      train(model, objective, optimizer, windows, windows, RunFolder(scratch.path(), {.resume = true}), {.steps = 7});
    }};

/// An input is a config, whose key "fixture" names the weights that it is loaded with.
inline const Target config{
    [] {
      Inputs all;
      for (const auto& entry : std::filesystem::directory_iterator(fixture("pretrained"))) {
        Json json = Json::parse(SafetensorsReader(entry.path()).metadata().at("config"));
        json["fixture"] = entry.path().filename();
        all.push_back(json.dump());
      }
      return all;
    },
    [](std::string_view input, const TemporaryFolder& scratch) {
      const std::string name = Config(parse_json(input, "input"))["fixture"].text();
      require(name.find('/') == std::string::npos, "the name must not leave the folder");
      const SafetensorsReader stored(fixture("pretrained") / name);
      SafetensorsWriter weights;
      for (const std::string& key : stored.names()) {
        if (key.starts_with("weight.")) weights.add(key.substr(7), stored.read(key));
      }
      weights.save(scratch / "model.safetensors");
      scratch.with("config.json", input);
      const Pretrained model = Pretrained::load(scratch.path());
      const Tensor<Index> ids = tensor({3, 4, 5, 2}).to<Index>().unsqueeze(0);
      model({.ids = ids, .decoder_ids = model.task() == Task::seq2seq_lm ? ids : Tensor<Index>()});
      GenerateOptions options = model.generation_defaults();
      options.max_new_tokens = 3;
      model.generate({{3, 4}}, options);
    }};

inline const Target tokenizer{
    [] {
      const Json stages = read_json(fixture("text/stages.json"));
      Inputs all;
      for (const Json& entry : stages["cases"]) {
        Json file = entry["file"];
        file["model"] = stages["models"][entry["model"].get<std::string>()];
        file["model"].update(entry["file"]["model"]);
        all.push_back(file.dump());
      }
      return all;
    },
    [](std::string_view input, const TemporaryFolder&) {
      const Tokenizer loaded = Tokenizer::from_json(parse_json(input, "input"), "input");
      const std::string text = " The naïve\tcat's 12 <s>[SEP] 東京  🙂ﬁ\r\n";
      loaded.decode(arange(std::min<Index>(loaded.size(), 300)).span());
      loaded.decode(loaded.prepare(text, {.match_special_tokens = true, .offsets = true}).ids);
      loaded.prepare_pair(text, "", {.max_length = 9});
    }};

/// An input is an equation, and after each bar an operand's sizes as digits.
inline const Target einsum_equation{
    [] { return Inputs{"bqd,bkd->bqk|234|254", "...ij,...jk|2123|334", "ii|33", "i,j,j->|2|3|1", "a...a->...|2102"}; },
    [](std::string_view input, const TemporaryFolder&) {
      std::vector<Shape> shapes;
      for (const char byte : input.substr(std::min(input.find('|'), input.size())))
        byte == '|' ? void(shapes.emplace_back()) : shapes.back().push_back(byte & 7);
      std::vector<Tensor<float>> operands;
      double elements = 1;  // Of the largest product that they could have.
      for (const Shape& shape : shapes) {
        for (const Index size : shape) elements *= static_cast<double>(std::max<Index>(size, 1));
        require(elements < 1e5, "the operands must be small");
        operands.push_back(ones(shape).requires_grad_());
      }
      sum(einsum(input.substr(0, input.find('|')), operands)).backward();
    }};

/// An input is a JSON schema, or else a regular expression. A text is then written under it.
inline const Target schema{
    [] {
      return Inputs{
          R"({"type": "object", "required": ["a"], "additionalProperties": false, "properties": {"a": {"enum": [1, "x",
              null]}, "b": {"type": "string", "minLength": 1, "maxLength": 3}, "c": {"const": {"d": [true]}}}})",
          R"({"type": "array", "minItems": 1, "maxItems": 4, "items": {"$ref": "#/$defs/n"}, "prefixItems": [{}],
              "$defs": {"n": {"anyOf": [{"$ref": "#"}, {"type": ["integer", "null"], "minimum": -5, "maximum": 70}]}}})",
          R"({"anyOf": [{"type": "number", "exclusiveMinimum": 0.25}, {"type": "string", "pattern": "^a+[^b]$"}]})",
          R"((?:[A-Z][a-zé]+ ){1,3}\d{2}|\w*?\.\s[^\x41-\u00ff]?)"};
    },
    [](std::string_view input, const TemporaryFolder&) {
      static const Tokenizer bytes = train_bpe_tokenizer(Inputs{"{\"a\": [12, null]} [12, null]"});
      static const TokenTrie tokens(bytes);
      const Grammar grammar =
          input.starts_with('{') ? Grammar::json_schema(parse_json(input, "input")) : Grammar::regex(input);
      const LogitsProcessor allow = Constraint(grammar, tokens).processor({.max_new_tokens = 24, .end_ids = {0}});
      std::vector<Index> ids;
      do {
        Tensor<float> scores = heed::rand({bytes.size()});
        allow({0, ids, 0}, scores.mutable_span());
        ids.push_back(argmax(scores).item());
      } while (ids.back() != 0 && ids.size() < 24);
      if (!grammar.matches(bytes.decode(ids))) throw std::logic_error("the text does not fit its grammar");
    }};

inline const std::map<std::string, const Target*> targets{{"safetensors", &safetensors}, {"checkpoint", &checkpoint},
                                                          {"config", &config},           {"tokenizer", &tokenizer},
                                                          {"einsum", &einsum_equation},  {"schema", &schema}};

}  // namespace heed::testing::fuzz
