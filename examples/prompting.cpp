// Three ways to get more from a language model without training it. Each prompt starts as the one before did, and a
// PrefixCache computes that start only once.
//
//   prompting --model HuggingFaceTB/SmolLM2-135M-Instruct

#include <set>

#include "common/model_flags.hpp"

namespace {

using heed::Index;
using Texts = std::vector<std::string>;

struct Flags : examples::ModelFlags {
  std::string review = "A wonderful story, beautifully told.";
  std::string question = "Mia has 4 pens. She buys 3 more, and then 2 more. How many pens does she have?";
  Index samples = 5;
  std::uint64_t seed = 0;
};

const std::string reviews =
    "Review: A joy from start to end.\nSentiment: positive\n\n"
    "Review: Dull, and far too long.\nSentiment: negative\n\n"
    "Review: I wanted my money back.\nSentiment: negative\n\n"
    "Review: The best film of the year.\nSentiment: positive\n\n";
const std::string worked_problems =
    "Question: Tom has 5 apples. He picks 6 more, and then eats 2. How many apples does he have?\n"
    "Step: After picking, he has 5 + 6 = 11 apples.\nStep: After eating, he has 11 - 2 = 9 apples.\nAnswer: 9\n\n"
    "Question: A bus has 10 riders. Then 7 get off, and 1 gets on. How many riders does it have?\n"
    "Step: After some get off, it has 10 - 7 = 3 riders.\nStep: After one gets on, it has 3 + 1 = 4 riders.\n"
    "Answer: 4\n\n";
const std::string step_pattern = R"(Step: [ -~]{1,80}\.\n)";
const std::string answer_pattern = R"(Answer: \d{1,6}\n)";

class Writer {
 public:
  explicit Writer(const Flags& flags) : text_model_(heed::TextModel::load(flags.model, flags.options())) {}

  /// Continuations that match the pattern: the likeliest if it is one, and otherwise samples.
  Texts write(const std::string& prompt, const std::string& pattern, Index branches = 1) {
    const heed::GenerateOptions options{.max_new_tokens = 96,
                                        .end_ids = text_model_.model.generation_defaults().end_ids,
                                        .temperature = branches > 1 ? 0.7 : 0};
    const heed::Constraint constraint(heed::Grammar::regex(pattern), tokens_);
    return heed::generate_text(cache_, text_model_.tokenizer, ids_of(prompt), options, {.constraint = constraint},
                               branches);
  }

  /// The logarithm of the odds that " Yes" comes next, and not " No".
  float log_odds_of_yes(const std::string& prompt) {
    const heed::Tensor<float> logits = cache_.next_logits(ids_of(prompt));
    return logits.at({ids_of(prompt + " Yes").back()}) - logits.at({ids_of(prompt + " No").back()});
  }

  Index reused() const { return cache_.reused(); }

 private:
  std::vector<Index> ids_of(const std::string& text) const { return text_model_.tokenizer.prepare(text).ids; }

  heed::TextModel text_model_;
  heed::TokenTrie tokens_{text_model_.tokenizer};
  heed::PrefixCache cache_{text_model_.model};
};

/// A few examples show the task, and the pattern keeps the answer to a label.
void few_shot(Writer& writer, const Flags& flags) {
  const std::string label =
      writer.write(reviews + "Review: " + flags.review + "\nSentiment:", " (positive|negative)")[0];
  std::cout << "# Few-shot\n" << flags.review << " ->" << label << "\n\n";
}

/// Worked examples lead the model to write its steps. Chains go wrong in different ways, so the commonest answer wins.
void vote_among_chains(Writer& writer, const std::string& problem, const Flags& flags) {
  std::cout << "# Chains of thought\n";
  const std::string pattern = heed::to_text('(', step_pattern, "){1,3}", answer_pattern);
  std::map<std::string, Index> votes;
  for (const std::string& chain : writer.write(problem, pattern, flags.samples)) {
    std::cout << chain << '\n';
    ++votes[chain.substr(chain.rfind("Answer:"))];
  }
  const auto& [answer, count] = *std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  std::cout << count << " of " << flags.samples << " votes for " << answer << '\n';
}

/// Each path grows by a few sampled steps. The model judges them, and the best paths grow on.
void search_tree(Writer& writer, const std::string& problem, const Flags& flags) {
  constexpr int depth = 2;
  constexpr std::size_t kept_paths = 2;
  std::cout << "# Tree of thoughts\n";
  Texts paths{""};
  for (int level = 1; level <= depth; ++level) {
    std::set<std::pair<float, std::string>, std::greater<>> judged;
    for (const std::string& path : paths) {
      const Texts steps = writer.write(problem + path, step_pattern, flags.samples);
      for (const std::string& step : std::set(steps.begin(), steps.end()))
        judged.emplace(writer.log_odds_of_yes(heed::to_text(problem, path, step, "Is that step right?")), path + step);
    }
    paths.clear();
    for (const auto& [odds, path] : judged) {
      if (paths.size() < kept_paths) paths.push_back(path);
    }
    std::cerr << "level " << level << ": judged " << judged.size() << " paths; the last prompt reused "
              << writer.reused() << " tokens\n";
  }
  std::cout << paths[0] << writer.write(problem + paths[0], answer_pattern)[0];
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Shows few-shot prompts, a vote among chains of thought, and a tree search over thoughts.");
  Flags flags;
  flags.add_to(app);
  app.add_option("--review", flags.review, "A text to call positive or negative")->capture_default_str();
  app.add_option("--question", flags.question, "A problem whose answer is a whole number")->capture_default_str();
  app.add_option("--samples", flags.samples, "Chains in the vote, and steps from each path of the tree")
      ->check(CLI::Range(1, 64))
      ->capture_default_str();
  app.add_option("--seed", flags.seed, "Of the sampling");
  return examples::run(app, argc, argv, [&] {
    Writer writer(flags);
    heed::manual_seed(flags.seed);
    const std::string problem = worked_problems + "Question: " + flags.question + '\n';
    few_shot(writer, flags);
    vote_among_chains(writer, problem, flags);
    search_tree(writer, problem, flags);
  });
}
