// Shows what a model reads in place of text, and trains a tokenizer of your own.
//
//   echo "Hello, world" | tokenize --model google-bert/bert-base-uncased --details
//   tokenize train --data book.txt --out my-tokenizer

#include "common/program.hpp"
#include "common/stdin_lines.hpp"
#include "heed/pretrained/tokenizer_files.hpp"
#include "heed/text/training.hpp"

namespace {

using heed::Index;
using heed::Json;

struct Flags {
  std::string model;
  bool details = false;
  bool decode = false;
  bool json = false;
  bool plain = false;
  bool no_special_tokens = false;

  heed::Path data;
  heed::Path out;
  std::string kind = "bpe";
  bool cased = false;
  Index vocabulary_size = 30'000;
};

// A token is an id, a spelling in the vocabulary, and a place in the text. Tokens of one word share its number.
Json describe(const heed::Tokenizer& tokenizer, const heed::Encoding& encoding) {
  std::vector<std::string> tokens;
  tokens.reserve(encoding.ids.size());
  for (const Index id : encoding.ids) tokens.push_back(tokenizer.token(id));
  return {{"ids", encoding.ids},
          {"tokens", tokens},
          {"offsets", encoding.offsets},
          {"words", encoding.words},
          {"decoded", tokenizer.decode(encoding.ids, {.skip_special_tokens = false})}};
}

void encode(const heed::Tokenizer& tokenizer, std::vector<std::string> texts, const Flags& flags) {
  if (flags.json) {
    for (std::string& text : texts) {
      const Json quoted = heed::parse_json(text, "stdin");
      heed::require(quoted.is_string(), "stdin: with --json a line must be a JSON string, got ", text);
      text = quoted.get<std::string>();
    }
  }
  // `prepare` adds what the model expects around a text, such as [CLS] and [SEP]. A batch uses all threads.
  const heed::PrepareOptions options{
      .add_special_tokens = !flags.no_special_tokens, .match_special_tokens = !flags.plain, .offsets = flags.details};
  for (const heed::Encoding& encoding : tokenizer.prepare_batch(texts, options)) {
    std::cout << (flags.details ? describe(tokenizer, encoding) : Json(encoding.ids)) << '\n';
  }
}

void decode(const heed::Tokenizer& tokenizer, const std::vector<std::string>& lines, const Flags& flags) {
  for (const std::string& line : lines) {
    const Json ids = heed::parse_json(line, "stdin");
    heed::require(ids.is_array() && std::ranges::all_of(ids, &Json::is_number_integer),
                  "stdin: with --decode a line must be a JSON array of ids, got ", line);
    const auto text = tokenizer.decode(ids.get<std::vector<Index>>(), {.skip_special_tokens = flags.no_special_tokens});
    std::cout << (flags.json ? Json(text).dump() : text) << '\n';
  }
}

void answer_stdin(const Flags& flags) {
  if (flags.model.empty()) throw CLI::RequiredError("--model");
  const auto tokenizer = heed::load_tokenizer(heed::ModelFiles(flags.model, {.show_progress = true}));
  examples::for_stdin_lines([&](const std::vector<std::string>& lines) {
    flags.decode ? decode(tokenizer, lines, flags) : encode(tokenizer, lines, flags);
  });
}

// Byte-pair encoding starts from the 256 bytes, and makes a new token of the most frequent pair until it has enough.
// WordPiece does the same from the characters of the text, and marks the tokens that continue a word with ##.
void train(const Flags& flags) {
  const heed::Path file = flags.out / "tokenizer.json";
  heed::require(!exists(file), file.string(), ": a tokenizer is already there; delete it, or name another --out");
  std::vector<std::string> texts;
  for (heed::Line& line : heed::read_lines(flags.data)) texts.push_back(std::move(line.text));
  const heed::Tokenizer tokenizer =
      flags.kind == "bpe" ? heed::train_bpe_tokenizer(texts, {.vocabulary_size = flags.vocabulary_size})
                          : heed::train_word_piece_tokenizer(
                                texts, {.vocabulary_size = flags.vocabulary_size, .lowercase = !flags.cased});

  std::size_t bytes = 0, tokens = 0;
  for (const std::string& text : texts) bytes += text.size();
  for (const std::vector<Index>& ids : tokenizer.encode_batch(texts)) tokens += ids.size();
  heed::require(tokens > 0, flags.data.string(), ": there must be text to train on, got none");

  std::filesystem::create_directories(flags.out);
  tokenizer.save(file);
  const double bytes_per_token = static_cast<double>(bytes) / static_cast<double>(tokens);
  std::cout << Json{{"vocabulary_size", tokenizer.size()}, {"bytes_per_token", bytes_per_token}} << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  CLI::App app("Prints a JSON array of token ids for each line of stdin.");
  examples::add_threads_flag(app);
  app.add_option("--model", flags.model, "A folder or a Hugging Face name");
  CLI::Option* details = app.add_flag("--details", flags.details, "Also print tokens, byte offsets, words and text");
  app.add_flag("--decode", flags.decode, "Read arrays of ids, and print their text")->excludes(details);
  app.add_flag("--json", flags.json, "Each text is a JSON string, which can hold line breaks");
  app.add_flag("--plain", flags.plain, "Treat a typed special token, such as [SEP], as ordinary text");
  app.add_flag("--no-special-tokens", flags.no_special_tokens, "Add no special tokens, or decode none");

  CLI::App* training = app.add_subcommand("train", "Trains a tokenizer");
  examples::add_threads_flag(*training);
  training->add_option("--data", flags.data, "A UTF-8 text file")->required();
  training->add_option("--out", flags.out, "The folder for tokenizer.json, which --model then takes")->required();
  training->add_option("--kind", flags.kind, "Byte-level BPE as in GPT-2, or WordPiece as in BERT")
      ->check(CLI::IsMember({"bpe", "wordpiece"}))
      ->capture_default_str();
  training->add_flag("--cased", flags.cased, "Keep capitals and accents in WordPiece, as BPE always does");
  training->add_option("--vocabulary-size", flags.vocabulary_size, "The most tokens to learn")->capture_default_str();

  return examples::run(app, argc, argv, [&] { *training ? train(flags) : answer_stdin(flags); });
}
