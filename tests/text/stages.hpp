#pragma once

// The tiny tokenizers that fixtures/text/make_stages.py writes, by names such as "bert", "gpt2", "llama2" and "t5".

#include <string>
#include <vector>

#include "heed/text/tokenizer.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace heed::testing {

using Ids = std::vector<Index>;
using Texts = std::vector<std::string>;

inline const Json& stages() {
  static const Json all = read_json(fixture("text/stages.json"));
  return all;
}

/// The contents of a tiny tokenizer's `tokenizer.json`.
inline Json tiny_file(const std::string& name) {
  const Json& entry = stages().at("cases").at(name);
  Json file = entry.at("file");
  file["model"] = stages().at("models").at(entry.at("model").get<std::string>());
  file["model"].update(entry.at("file").at("model"));
  return file;
}

inline Tokenizer tiny(const std::string& name) { return Tokenizer::from_json(tiny_file(name), name); }

/// A tiny tokenizer, with the value at a JSON pointer changed.
inline Tokenizer tiny(const std::string& name, const std::string& pointer, const Json& value) {
  Json file = tiny_file(name);
  file[Json::json_pointer(pointer)] = value;
  return Tokenizer::from_json(file, name);
}

/// The tokens of the ids, with `|` between them.
inline std::string spelled(const Tokenizer& tokenizer, const Ids& ids) {
  std::string text;
  for (const Index id : ids) text.append(text.empty() ? "" : "|").append(tokenizer.token(id));
  return text;
}

}  // namespace heed::testing
