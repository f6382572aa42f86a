// Writes a page that shows where each token of a text looks, in each layer and head of a model.
//
//   attention --model google-bert/bert-base-uncased --text "The cat sat down because it was tired." --out cat.html

#include "../common/model_flags.hpp"
#include "page.hpp"

namespace {

using heed::Index;
using Ids = std::vector<Index>;

/// The page grows with the square of this.
constexpr Index most_tokens = 256;

struct Flags : examples::ModelFlags {
  std::string text;
  std::string out = "attention.html";
};

/// Each token as it reads, or as the vocabulary spells it if it is only a part of a character.
std::vector<std::string> spell(const heed::Tokenizer& tokenizer, const Ids& ids) {
  std::vector<std::string> texts;
  for (const Index id : ids) {
    const std::string text = tokenizer.decode({&id, 1}, {.skip_special_tokens = false});
    texts.push_back(text.empty() || text.find("\uFFFD") != std::string::npos ? tokenizer.token(id) : text);
  }
  return texts;
}

/// What the model adds for each position, or else the cosines and sines by which it turns queries and keys.
heed::Tensor<float> position_encodings(const heed::Pretrained& model, Index length) {
  const heed::Tensor<Index> places = heed::arange(length);
  if (model.embedding.positions) return (*model.embedding.positions)(places + model.embedding.first_position);
  return model.body.positions.rotary ? model.body.positions.rotary->rotation(places) : heed::Tensor<float>();
}

attention::View look(const Flags& flags) {
  const auto [model, tokenizer] = heed::TextModel::load(flags.model, flags.options());
  const Ids ids = tokenizer.prepare(flags.text, {.match_special_tokens = true}).ids;
  heed::require(!ids.empty() && std::ssize(ids) <= most_tokens, "--text must have 1 to ", most_tokens, " tokens, got ",
                ids.size());

  // An encoder-decoder's decoder reads its own answer, or the text again if it does not write.
  Ids answer;
  if (model.decoder) {
    heed::GenerateOptions options = model.generation_defaults();
    options.max_new_tokens = std::min(options.max_new_tokens, most_tokens - 1);
    answer = model.task() == heed::Task::seq2seq_lm ? model.generate({ids}, options)[0].tokens : ids;
    answer.insert(answer.begin(), model.decoder->start_id);
  }

  const auto guard = heed::no_grad();
  std::vector<heed::Tensor<float>> weights;
  model.hidden(
      {.ids = heed::tensor(ids).unsqueeze(0), .decoder_ids = heed::tensor(answer).unsqueeze(0), .attention = &weights});

  const auto source = spell(tokenizer, ids);
  const auto target = spell(tokenizer, answer);
  std::vector<attention::Group> groups{{model.causal ? "decoder" : "encoder", source, source, {}}};
  if (model.decoder) groups.insert(groups.end(), {{"decoder", target, target, {}}, {"cross", target, source, {}}});
  // The first stack's layers come first. Then self- and cross-attention take turns.
  const std::size_t first_stack = model.body.layers.size();
  for (std::size_t i = 0; i < weights.size(); ++i)
    groups[i < first_stack ? 0 : 1 + (i - first_stack) % 2].layers.push_back(weights[i][0]);
  return {flags.model, groups, position_encodings(model, std::ssize(ids))};
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Writes one self-contained HTML page with a model's attention on a text, and prints its path.");
  Flags flags;
  flags.add_to(app);
  app.add_option("--text", flags.text, "What the model reads")->required();
  app.add_option("--out", flags.out, "The page")->type_name("FILE")->capture_default_str();
  return examples::run(app, argc, argv, [&] {
    heed::write_file(flags.out, attention::page(look(flags)));
    std::cout << flags.out << '\n';
  });
}
