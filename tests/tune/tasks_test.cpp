#include "support/text_models.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

const std::string task_words = "a good fine bad poor film play who lives in rome ada bob , . @ ?";

Table table_of(const TemporaryFolder& folder, const std::string& name, std::string_view text) {
  return read_table(folder.with(name, text));
}

const char* const reviews =
    "id,Text,Label\n1,a good film,pos\n2,a bad film,neg\n3,\"fine, a fine play\",pos\n4,poor play,neg\n";

const FitOptions brief_fit{.lr = 1e-2, .batch_size = 2, .loop = {.epochs = 30, .validate_every = 60, .dropout = false}};

}  // namespace

TEST_CASE("a classifier learns from a table, and its folder predicts the same") {
  const NewTextModel base("bert", Task::masked_lm, task_words);
  const tasks::Classify task;
  const auto examples = task.read(table_of(base, "reviews.csv", reviews));
  for (const std::string method : {"full", "lora", "bottlenecks"}) {
    CAPTURE(method);
    TextModel model = task.load(base.name, examples);
    CHECK(model.model.labels() == std::vector<std::string>{"neg", "pos"});
    if (method == "lora") model.model.add_lora({.rank = 2}, {"all-linear"});
    if (method == "bottlenecks") model.model.add_bottlenecks(4);
    const Json figures = finetune(task, model, examples, examples, RunFolder(base / method), brief_fit);
    CHECK(figures["val_accuracy"] == 1);

    const std::vector<std::string> texts{"a good film", "poor play"};
    for (const Path& saved : {base / method, base / method / (method == "lora" ? "adapter" : "")}) {
      const TextModel again = TextModel::load(saved);
      CHECK(classify(again, texts)[0][0].label == "pos");
      CHECK_CLOSE(stack(classifier_logits(again, texts)), stack(classifier_logits(model, texts)), 1e-4);
    }
    // Frozen weights are in no checkpoint, and the head goes on learning where it was.
    CHECK(SafetensorsReader(base / method / "checkpoint.safetensors").contains("model.embedding.tokens.weight") ==
          (method == "full"));
    CHECK(task.evaluate(task.load(base / method, examples), examples)["accuracy"] == 1);
  }
}

TEST_CASE("the best model is that of the task's metric, and a resumed run ends with the same file") {
  const NewTextModel base("bert", Task::masked_lm, task_words);
  const tasks::Classify task;
  const auto examples = task.read(table_of(base, "reviews.csv", reviews));
  const auto run = [&](const char* name, Index stop_after) {
    manual_seed(1);
    TextModel model = task.load(base.name, examples);
    model.model.add_lora();
    FitOptions options{.lr = 1e-2, .batch_size = 2, .loop = {.epochs = 10}};
    options.loop.should_stop = [&] { return --stop_after == 0; };
    const Json figures = finetune(task, model, examples, examples, RunFolder(base / name, {.resume = true}), options);
    if (figures["stopped_early"] == false) CHECK(task.evaluate(model, examples)["loss"] == figures["val_loss"]);
    return figures;
  };
  CHECK(run("whole", -1)["best_step"] < 20);  // The accuracy stops rising before the loss stops falling.
  CHECK(run("broken", 3)["stopped_early"] == true);
  CHECK(run("broken", -1)["resumed_from_step"] == 3);
  CHECK(read_file(base / "whole/model.safetensors") == read_file(base / "broken/model.safetensors"));
}

TEST_CASE("labels are sorted as numbers, spelled one way, and known to the model") {
  const NewTextModel base("bert", Task::masked_lm, task_words);
  const tasks::Classify task;
  const auto numbered = task.read(table_of(base, "a.tsv", "label\tsentence\n10\ta\n2\tb\n"));
  const TextModel model = task.load(base.name, numbered);
  CHECK(model.model.labels() == std::vector<std::string>{"2", "10"});
  CHECK_ERROR(R"(a label must be one of the model's, ["2","10"], got "1")", task.encode(model, {{{"a", "1"}}}));
  CHECK_ERROR(R"(b.csv: line 3: the label "Pos" was "pos" before)",
              task.read(table_of(base, "b.csv", "text,label\na,pos\nb,Pos\n")));
  CHECK_ERROR("two labels or more", task.load(base.name, std::span(numbered).first(1)));
  CHECK_ERROR("review", task.read(table_of(base, "c.csv", "review,stars\na,1\n")));
  CHECK(tasks::Classify{{.text = "review", .label = "stars"}}.read(read_table(base / "c.csv"))[0].label == "1");
  CHECK(task.read(table_of(base, "d.csv", "premise,hypothesis,label\na,b,1\n"))[0].second == "b");
  CHECK_ERROR("max_length may be up to 64, got 65", tasks::Classify{{.max_length = 65}}.limit(model));
}

TEST_CASE("a student has every other layer of its teacher, and learns its logits") {
  const NewTextModel base("bert", Task::classification, task_words,
                          {{"num_hidden_layers", 4}, {"id2label", {{"0", "NEG"}, {"1", "POS"}}}});
  const TextModel teacher = TextModel::load(base.name);
  const TextModel student{student_of(teacher.model)};
  REQUIRE(student.model.body.layers.size() == 2);
  const Tensor<float>& own = student.model.body.layers[1].self_attention.key.weight;
  CHECK(equal(own, teacher.model.body.layers[2].self_attention.key.weight));
  CHECK(own.data() != teacher.model.body.layers[2].self_attention.key.weight.data());

  const tasks::Classify task{{}, &teacher};
  const std::vector<Sample> samples = task.encode(student, {{{"a good film", "pos"}, {"a bad film", "0"}}});
  CHECK(each<Sample>(samples, &Sample::label) == std::vector<Index>{1, 0});
  CHECK(task.loss(teacher, samples).item() == doctest::Approx(2 * class_loss(teacher.model, samples).item()));
  CHECK(task.loss(student, samples).item() > 2 * class_loss(student.model, samples).item());
}

TEST_CASE("a word's tag is on its first token, and a long sentence loses none") {
  const NewTextModel base("bert", Task::masked_lm, task_words);
  const tasks::Tag task{{.max_length = 6}};
  const auto examples = task.read(table_of(base, "a.conll", "@ada B-per\nlives O\nin O\nromeada B-loc\n\nbob B-per\n"));
  TextModel model = task.load(base.name, examples);
  CHECK(model.model.labels() == std::vector<std::string>{"B-loc", "B-per", "I-loc", "I-per", "O"});
  std::vector<Index> scored = joined<Index>(task.encode(model, examples), &Sample::labels).to_vector();
  std::erase(scored, ignored_label);
  CHECK(scored == std::vector<Index>{1, 3, 4, 4, 0, 1});
  CHECK(finetune(task, model, examples, examples, RunFolder(base / "run"), brief_fit)["val_f1"] == 1);
}

TEST_CASE("an answer is found by characters, and labelled in just the windows that hold all of it") {
  const NewTextModel base("bert", Task::masked_lm, task_words);
  const tasks::Answer task{{.max_length = 12}};
  const char* const row =
      R"({"question": "who ?", "context": "à ada film . a good play . a bad film . ada bob lives .", "answer": "ada bob", "answer_start": %})";
  const auto read_with = [&](const char* start) {
    std::string text = row;
    return task.read(table_of(base, "a.jsonl", text.replace(text.find('%'), 1, start)));
  };
  CHECK_ERROR(R"(a.jsonl: line 1: the answer "ada bob" is not in the context at answer_start)", read_with("41"));
  const auto examples = read_with("40");
  const TextModel model = task.load(base.name, examples);
  std::vector<std::string> spans;
  for (const Sample& window : task.encode(model, examples)) {
    const auto first = window.inputs[0].ids.begin();
    spans.push_back(model.tokenizer.decode({first + window.labels[0], first + window.labels[1] + 1}));
  }
  CHECK(spans == std::vector<std::string>{"", "", "", "ada bob"});
}

TEST_CASE("a choice is named by its key, text, letter or number, in one way for the whole file") {
  const TemporaryFolder folder;
  const auto places = [&](const tasks::Choose& task, const char* name, const char* text) {
    const auto examples = task.read(table_of(folder, name, text));
    return each<tasks::Choose::Example>(examples, &tasks::Choose::Example::label);
  };
  using Places = std::vector<Index>;
  CHECK(
      places(
          {}, "a.jsonl",
          R"({"question": {"stem": "q", "choices": [{"text": "x", "label": "1"}, {"text": "y", "label": "2"}]}, "answerKey": "2"})") ==
      Places{1});
  CHECK(places({{.second = "A,B,C"}}, "b.csv", "question,A,B,C,label\nq,x,y,z,C\nq,b,y,z,b\n") == Places{2, 1});
  CHECK(places({{.second = "A,B"}}, "c.csv", "question,A,B,label\nq,1,5,1\nq,x,y,0\n") == Places{1, 0});
  CHECK(places({{.second = "A,B"}}, "d.csv", "question,A,B,label\nq,1,5,1\nq,x,y,y\n") == Places{0, 1});
  CHECK_ERROR("e.csv: line 3: there must be two choices or more",
              places({{.second = "A,B"}}, "e.csv", "question,A,B,label\nq,x,y,1\nq,x,y,2\n"));
}

TEST_CASE("similarity scores are scaled to 1, and the contrastive loss takes only the pairs that are alike") {
  const NewTextModel base("bert", Task::masked_lm, task_words);
  const Table table = table_of(base, "a.csv", "sentence1,sentence2,score\ngood,fine,5\ngood,bad,1\nfilm,play,4.5\n");
  const auto examples = tasks::Embed().read(table);
  const SentenceEncoder model = tasks::Embed::load(base.name, examples);
  CHECK_CLOSE(joined<float>(tasks::Embed().encode(model, examples), &Sample::scores), tensor({1.0, 0.2, 0.9}), 1e-6);
  CHECK(tasks::Embed{{}, true}.encode(model, examples).size() == 2);
  CHECK_ERROR("the cosine loss needs a column", tasks::Embed().read(table_of(base, "b.csv", "text,text2\na,b\n")));
}

TEST_CASE("pairs keep their second texts when the first example has none") {
  const NewTextModel base("bert", Task::masked_lm, task_words);
  const std::vector<tasks::Classify::Example> examples{{"good", "pos"}, {"bad", "neg", "poor film"}};
  const TextModel model = tasks::Classify().load(base.name, examples);
  CHECK(tasks::Classify().encode(model, examples)[1].inputs[0].ids ==
        model.tokenizer.prepare_pair("bad", "poor film").ids);
}

TEST_CASE("the loss of no choices is an error") {
  const NewTextModel base("bert", Task::multiple_choice, task_words);
  CHECK_ERROR("there must be a sample", choice_loss(Pretrained::load(base.name), {}));
}

TEST_CASE("frozen layers get no gradient and no optimiser state") {
  const NewTextModel base("bert", Task::classification, task_words);
  Pretrained model = Pretrained::load(base.name);
  model.freeze_layers(1);
  auto optimizer = recipe_optimizer(nn::parameters(model), {}, 1);
  model.loss({full<Index>({1, 3}, 7)}, zeros<Index>({1})).backward();
  Index learning = 0;
  for (const auto& weight : nn::named_parameters(model)) {
    CHECK(weight.tensor.grad().defined() ==
          (weight.name.starts_with("head.") || weight.name.starts_with("body.layers.1.")));
    learning += Index{weight.tensor.grad().defined()};
  }
  CHECK(std::ssize(optimizer.slots()) == learning);
  CHECK_ERROR("there are 2 layers to freeze, got 3", model.freeze_layers(3));
}
