// Tunes a pretrained model on a file of examples. The result opens in `predict`, `embed` or `generate`.
//
//   finetune --task classify --model distilbert/distilbert-base-uncased --data reviews.csv --out runs/reviews
//   finetune --task tag --model google-bert/bert-base-cased --data train.conll --valid dev.conll --lora 8
//   finetune --task classify --teacher runs/reviews --data reviews.csv

#include "common/tuning_flags.hpp"

namespace {

namespace tasks = heed::tasks;

struct Flags : examples::TuningFlags {
  std::string task = "classify";
  tasks::TaskOptions columns;
  heed::TableOptions table;
  std::string test;
  std::string loss = "cosine";
  std::string teacher;
};

/// `load(examples)` gives the model.
template <class Task, class Load>
void tune(const Task& task, Load load, double lr, Flags flags) {
  const auto read = [&](const std::string& path) { return task.read(heed::read_table(path, flags.table)); };
  auto examples = read(flags.data);
  const auto test = flags.test.empty() ? decltype(examples)() : read(flags.test);
  heed::manual_seed(flags.seed);
  typename Task::Model model = load(examples);
  const auto data = flags.split(std::move(examples), read);
  for (const auto* held_out : {&data.valid, &test}) task.encode(model, *held_out);  // Bad ones fail before all else.
  flags.prepare(model.model);
  flags.default_to(3, 16, lr, model.model);

  const heed::RunFolder folder =
      flags.open_folder("finetune",
                        {{"task", {flags.task, flags.loss}},
                         {"teacher", flags.teacher},
                         {"columns", {task.text, task.second, task.label, flags.table.columns}},
                         {"data set", examples::fingerprint_of({flags.data, flags.valid})}},
                        flags.teacher);
  examples::announce(model.model, heed::to_text(data.train.size(), " examples"), folder);
  heed::Json figures = heed::finetune(task, model, data.train, data.valid, folder, flags.fit_options());
  examples::require_finished(figures, folder);

  const heed::Json tested = test.empty() ? heed::Json::object() : task.evaluate(model, test);
  for (const auto& figure : tested.items()) figures["test_" + figure.key()] = figure.value();
  examples::print_figures(figures, folder);
}

template <class Task>
void tune(const Task& task, double lr, const Flags& flags) {
  const auto load = [&](const auto& examples) { return task.load(flags.model, examples, flags.load_options()); };
  tune(task, load, lr, flags);
}

/// Without --model, the student is half of the teacher.
void classify(const Flags& flags) {
  std::optional<heed::TextModel> teacher;
  if (!flags.teacher.empty()) teacher = heed::TextModel::load(flags.teacher, flags.load_options());
  const tasks::Classify task{flags.columns, teacher ? &*teacher : nullptr};
  const std::function load = [&](tasks::Classify::Examples examples) {
    return teacher && flags.model.empty() ? heed::TextModel{heed::student_of(teacher->model)}
                                          : task.load(flags.model, examples, flags.load_options());
  };
  tune(task, load, 5e-5, flags);
}

const std::map<std::string, void (*)(const Flags&)> runs{
    {"classify", classify},
    {"regress", [](const Flags& flags) { tune(tasks::Regress{flags.columns}, 5e-5, flags); }},
    {"tag", [](const Flags& flags) { tune(tasks::Tag{flags.columns}, 5e-5, flags); }},
    {"choice", [](const Flags& flags) { tune(tasks::Choose{flags.columns}, 5e-5, flags); }},
    {"qa", [](const Flags& flags) { tune(tasks::Answer{flags.columns}, 5e-5, flags); }},
    {"embed", [](const Flags& flags) { tune(tasks::Embed{flags.columns, flags.loss == "contrastive"}, 5e-5, flags); }},
    {"seq2seq", [](const Flags& flags) { tune(tasks::Seq2Seq{flags.columns}, 1e-4, flags); }},
};

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Tunes a pretrained model on your examples, and saves it as transformers does.");
  Flags flags;
  app.add_option("--task", flags.task, "What the model learns")->check(CLI::IsMember(runs))->capture_default_str();
  flags.add_to(app, "CSV, TSV, JSON, JSON Lines, CoNLL, SQuAD, or a folder with a folder for each class");
  app.add_option("--test", flags.test, "Data to score the best model on, once")->type_name("FILE");
  app.add_option("--text-column", flags.columns.text, "Of the text, words, question or source");
  app.add_option("--second-column", flags.columns.second, "Of a pair's second text, the choices or the context");
  app.add_option("--label-column", flags.columns.label, "Of the label, score, tags, answer or target");
  app.add_option("--columns", flags.table.columns, "Names for a file without a header")->delimiter(',');
  app.add_option("--loss", flags.loss, "For embed")
      ->check(CLI::IsMember({"cosine", "contrastive"}))
      ->capture_default_str();
  app.add_option("--teacher", flags.teacher, "A classifier to distil; without --model, into half of its layers");
  flags.add_cheap_tuning_to(app);
  return examples::run(app, argc, argv, [&] {
    if (flags.model.empty() && flags.teacher.empty()) throw CLI::RequiredError("--model");
    if (!flags.teacher.empty() && flags.task != "classify")
      throw CLI::ValidationError("--teacher", "needs --task classify");
    if (app.count("--loss") > 0 && flags.task != "embed") throw CLI::ValidationError("--loss", "needs --task embed");
    flags.columns.max_length = flags.max_length;
    runs.at(flags.task)(flags);
  });
}
