// Says what a model's head makes of each line. A tab separates the two texts of a pair.
//
//   echo "A fine film." | predict --model distilbert/distilbert-base-uncased-finetuned-sst-2-english
//   echo "Paris is the [MASK] of France." | predict --model google-bert/bert-base-uncased
//   echo "Ada Lovelace lived in London." | predict --model dslim/bert-base-NER
//   printf 'Who lived there?\tAda lived there.' | predict --model distilbert/distilbert-base-cased-distilled-squad
//   echo "The striker scored twice." | predict --model facebook/bart-large-mnli --labels sport,politics

#include "common/model_flags.hpp"

namespace {

using heed::Json;
using heed::Task;
using Texts = std::vector<std::string>;

struct Flags : examples::ModelFlags {
  Texts labels;
  std::string hypothesis = "This example is {}.";
  bool pairs = false;
};

Texts fields(const std::string& line) {
  Texts texts;
  std::istringstream stream(line);
  for (std::string text; std::getline(stream, text, '\t');) texts.push_back(text);
  return texts;
}

std::pair<std::string, std::string> pair_in(const std::string& line) {
  const std::size_t tab = line.find('\t');
  heed::require(tab != std::string::npos, "stdin: a line must be two texts with a tab between, got \"",
                line.substr(0, 80), '"');
  return {line.substr(0, tab), line.substr(tab + 1)};
}

/// The best label, and then all of them.
Json describe(const std::vector<heed::Scored>& ranking) {
  Json all = Json::array();
  for (const auto& [label, score] : ranking) all.push_back({{"label", label}, {"score", score}});
  return {{"label", ranking[0].label}, {"score", ranking[0].score}, {"ranking", all}};
}

Json describe(const heed::TextSpan& span, const char* key) {
  Json json{{key, span.text}, {"start", span.start}, {"end", span.end}, {"score", span.score}};
  if (!span.label.empty()) json["label"] = span.label;
  return json;
}

/// A question, then its choices.
Json choose(const heed::TextModel& model, const Texts& texts) {
  heed::require(texts.size() >= 3, "stdin: a line must be a question and two choices or more, with tabs between");
  const Texts choices(texts.begin() + 1, texts.end());
  return describe(heed::choose(model, texts[0], choices));
}

Json predict_line(const heed::TextModel& model, const std::string& line, const Flags& flags) {
  if (!flags.labels.empty()) return describe(heed::zero_shot(model, line, flags.labels, flags.hypothesis));
  Json found = Json::array();
  switch (model.model.task()) {
    case Task::masked_lm:
      for (const auto& ranking : heed::fill_mask(model, line)) found.push_back(describe(ranking));
      return {{"masks", found}};
    case Task::tagging:
      for (const heed::TextSpan& entity : heed::find_entities(model, line)) found.push_back(describe(entity, "text"));
      return {{"entities", found}};
    case Task::question_answering: {
      const auto [question, context] = pair_in(line);
      return describe(heed::answer(model, question, context), "answer");
    }
    case Task::multiple_choice: return choose(model, fields(line));
    default: heed::fail(flags.model, ": this model has no head that predicts; try generate or embed");
  }
}

/// A classifier takes all the lines at once, which is faster.
void classify_lines(const heed::TextModel& model, Texts firsts, const Flags& flags) {
  Texts seconds(flags.pairs ? firsts.size() : 0);
  for (std::size_t i = 0; i < seconds.size(); ++i) std::tie(firsts[i], seconds[i]) = pair_in(firsts[i]);
  for (const auto& ranking : heed::classify(model, firsts, seconds)) std::cout << describe(ranking) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Prints a JSON object for each line of stdin: its class, masked words, entities, answer or choice.");
  Flags flags;
  flags.add_to(app);
  auto* labels = app.add_option("--labels", flags.labels, "Rank these with a model of entailment")->delimiter(',');
  app.add_option("--hypothesis", flags.hypothesis, "What each label is put into")->needs(labels)->capture_default_str();
  app.add_flag("--pairs", flags.pairs, "A classifier gets two texts a line, with a tab between")->excludes(labels);
  return examples::run(app, argc, argv, [&] {
    const auto model = heed::TextModel::load(flags.model, flags.options());
    examples::for_stdin_lines([&](const Texts& lines) {
      if (model.model.task() == Task::classification && flags.labels.empty())
        return classify_lines(model, lines, flags);
      for (const std::string& line : lines) std::cout << predict_line(model, line, flags) << '\n';
    });
  });
}
