#include "heed/data/table.hpp"

#include <cstddef>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace std::string_view_literals;

namespace {

using TextColumn = std::vector<std::string>;
using ListColumn = std::vector<TextColumn>;

Table table_of(const std::string& name, std::string_view bytes, const TableOptions& options = {}) {
  return read_table(testing::TemporaryFolder().with(name, bytes), options);
}

std::string random_cell(std::mt19937& random) {
  const TextColumn pieces = {"a", "é", "b c", ",", ";", "\t", "\n", "\n\n", "\"", "\"\"", "# ", "7"};
  std::string text;
  for (auto count = random() % 5; count > 0; --count) text += pieces[random() % pieces.size()];
  return std::string(detail::trim_blanks(text));
}

/// A cell as a spreadsheet may write it: in quotes where it must be, and at times elsewhere.
std::string spreadsheet_cell(const std::string& text, char separator, bool always_quoted) {
  if (!always_quoted && text.find_first_of({separator, '"', '\n'}) == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char byte : text) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

}  // namespace

TEST_CASE("table: files as people save them read like a clean one") {
  const std::pair<const char*, std::string_view> files[] = {
      {"a.csv", "text,score\n\"Yes, sir.\",4.5\nWhy?,0\n"},
      {"a.CSV", "\uFEFF Text , SCORE\r\n \"Yes, sir.\" , 4.5\r\n\r\n,\r\nWhy?,0"},
      {"a.csv", "text;score\rYes, sir.;4,5\rWhy?;0\r"},
      {"a.csv", "sep=;\ntext;score;\nYes, sir.;4,5;\nWhy?;0;\n"},
      {"a.csv", "text\tscore\nYes, sir.\t4.5\t\t\nWhy?\t0\n"},
      {"a.csv", "My reviews,\n,\n# Exported: Monday, noon\ntext,score\n\"Yes, sir.\",45e-1\nWhy?,+0\n"},
      {"a.csv", ",score,text\n0,4.5,\"Yes, sir.\"\n\uFEFF,score,text\n0,0,Why?\n"},
      {"a.tsv", "\"text\"\t\"score\"\n\"Yes, sir.\"\t4.5\n\"Why?\"\t0\n"},
      {"a.txt", "text|score\nYes, sir.|4.5\nWhy?|0\n"},
      {"a.json", R"([{"text": "Yes, sir.", "score": 4.5}, {"Score": "0", "TEXT": "Why?", "other": [[1]]}])"},
      {"a.json", R"({"data": [{"text": "Yes, sir.", "score": 4.5}, {"text": "Why?", "score": 0}]})"},
      {"a.json", "{\"text\": \"Yes, sir.\", \"score\": 4.5}\n{\"text\": \"Why?\", \"score\": 0}\n"},
      {"a.jsonl", "\uFEFF{\"text\": \"Yes, sir.\", \"score\": 4.5}\r\n \r\n{\"text\": \"Why?\", \"score\": 0}"},
      {"a.jsonl", "[\n{\"text\": \"Yes, sir.\", \"score\": 4.5},\n{\"text\": \"Why?\", \"score\": 0}\n]\n"},
      {"a.txt", "{\"text\": \"Yes, sir.\", \"score\": 4.5}\n{\"text\": \"Why?\", \"score\": 0}\n"},
  };
  for (const auto& file : files) {
    CAPTURE(file.second);
    const Table table = table_of(file.first, file.second);
    CHECK(table.texts("text") == TextColumn{"Yes, sir.", "Why?"});
    CHECK(table.numbers(" Score") == std::vector{4.5, 0.0});
  }
}

TEST_CASE("table: random cells with random quoting come back as they were") {
  std::mt19937 random(3);
  const testing::TemporaryFolder folder;
  for (int round = 0; round < 300; ++round) {
    const char separator = ",;\t"[random() % 3];
    const std::string line_end = TextColumn{"\n", "\r\n", "\r"}[random() % 3];
    const bool all_quoted = random() % 4 == 0;
    ListColumn columns(1 + random() % 3);
    std::string bytes = spreadsheet_cell("the \"row\"", separator, true);
    for (std::size_t i = 0; i < columns.size(); ++i) bytes += to_text(separator, 'c', i);
    for (auto row = 1 + random() % 6; row > 0; --row) {
      bytes += line_end + std::to_string(row);
      for (TextColumn& column : columns) {
        column.push_back(random_cell(random));
        bytes += separator + spreadsheet_cell(column.back(), separator, all_quoted || random() % 3 == 0);
      }
    }
    CAPTURE(bytes);
    const Table table = read_table(folder.with("a.csv", bytes));
    for (std::size_t i = 0; i < columns.size(); ++i) CHECK(table.texts(to_text('c', i), true) == columns[i]);
  }
}

TEST_CASE("table: any bytes give a table or an error that names the file") {
  const TextColumn pieces = {"a",  "é", " ",    ",", ";", "\t",      "\n", "\"",
                             "# ", "O", "sep=", "[", "]", "{\"a\":", "}",  "1"};
  std::mt19937 random(4);
  const testing::TemporaryFolder folder;
  for (int round = 0; round < 300; ++round) {
    std::string bytes;
    for (auto count = random() % 14; count > 0; --count) bytes += pieces[random() % pieces.size()];
    CAPTURE(bytes);
    const Path path = folder.with(TextColumn{"a.csv", "a.txt", "a.json", "a.conll"}[random() % 4], bytes);
    try {
      const Table table = read_table(path, {.columns = TextColumn(random() % 3, "a")});
      for (const std::string& column : table.columns()) CHECK(std::ssize(table.lists(column)) == table.size());
    } catch (const Error& error) {
      CHECK(std::string_view(error.what()).starts_with(path.string()));
    }
  }
}

TEST_CASE("table: quotes that no spreadsheet wrote are text") {
  CHECK(table_of("a.csv", "text,n\na 5\" disk,1\n\"a, b\",2\n").texts("text") == TextColumn{"a 5\" disk", "a, b"});
  CHECK(table_of("a.tsv", "text\tn\n\"No\t1\n\"Yes\" it is\t2\n").texts("text") == TextColumn{"\"No", "\"Yes\" it is"});
  CHECK(table_of("a.tsv", "text\tn\n\"two\r\nlines\"\t1\n").texts("text") == TextColumn{"two\nlines"});
  CHECK_ERROR("line 2: the quotes around a whole column may be", table_of("a.tsv", "text\tn\n\"No\t1\nway\"\t2\n"));
}

TEST_CASE("table: names stand in for a header") {
  const TableOptions names{.columns = {"text", "score"}};
  for (const char* bytes : {"Go,1\nStop,2\n", "Go;1\nStop;2,0\n", "Score,Text\n1,Go\n2,Stop\n"}) {
    CHECK(table_of("a.csv", bytes, names).texts("text") == TextColumn{"Go", "Stop"});
  }
  CHECK(table_of("a.txt", "Yes, sir\nNo, sir\n", {.columns = {"text"}}).texts("text")[0] == "Yes, sir");
  CHECK_ERROR("line 1: the separator may be ';' or ','", table_of("a.csv", "Go;1,5\n", names));
  CHECK_ERROR("line 1: expected 2 cells as there are column names, got 1", table_of("a.csv", "Title\nGo,1\n", names));
  CHECK_ERROR(R"(a.csv: there is no column "text"; the columns are "Go", "1" (from line 1; a file without a header)",
              table_of("a.csv", "Go,1\nStop,2\n").texts("text"));
}

TEST_CASE("table: a bad row is named with its cause") {
  const auto csv = [](std::string_view bytes) { return table_of("a.csv", bytes); };
  CHECK_ERROR("a.csv: line 4: expected 2 cells as in the header on line 1, got 1", csv("a,b\n\"x\ny\",1\nz\n"));
  CHECK_ERROR("line 3: expected 2 cells as in the header on line 1, got 3; a text", csv("a,b\nx,1\nx, y,1\n"));
  CHECK_ERROR("line 3: expected 3 cells", csv("a,b,notes\nx,1,\nx, y,1,\nz,2,\n"));
  CHECK_ERROR("line 2: a quote in this row is not closed", csv("a,b\n\"x,1\ny,2\n"));
  CHECK_ERROR("line 2: a quote in this row is not closed", csv("a,b\n\"x,1\ny,2\n\"z\",3\n"));
  CHECK_ERROR("line 2: a quote in this row is not closed", csv("a,b\n\"x\" y,1\n"));
  CHECK_ERROR("line 4: this looks like a row of totals", csv("a,b\nx,1\ny,1\nTotal,2\n"));
  CHECK_ERROR("line 2: the text is not UTF-8", csv("a,b\nS\xED,1\n"));
  CHECK_ERROR("line 1: the text is not UTF-8", csv("\xFF\xFEx\0,\0y\0"sv));
  CHECK_ERROR("a.csv: the file holds no rows", csv("a,b\n"));
  CHECK_ERROR("a.csv: the file holds no rows", csv("\n"));
  CHECK_ERROR("must be plain text, such as CSV or JSON Lines, got a .xlsx file", table_of("a.xlsx", "PK"));
  CHECK_ERROR("nowhere.csv: cannot read", read_table("nowhere.csv"));
}

TEST_CASE("table: a column is checked when it is asked for") {
  const Table table = table_of("a.csv", "text,note,n,twice,Twice\nGo,,1,a,b\n\nStop,x,n/a,c,d\n");
  CHECK(table.size() == 2);
  CHECK(table.has("TEXT "));
  CHECK(!table.has("label"));
  CHECK(table.where(1) == table.path().string() + ": line 4");
  CHECK(table.texts("note", true) == TextColumn{"", "x"});
  CHECK(table.lists("text") == ListColumn{{"Go"}, {"Stop"}});
  CHECK_ERROR("a.csv: line 2: column \"note\" is empty", table.texts("note"));
  CHECK_ERROR("line 4: column \"n\" must hold a finite number such as 1234.5, got \"n/a\"", table.numbers("n"));
  CHECK_ERROR("2 columns are named \"twice\"", table.texts("twice"));
  CHECK_ERROR("the row must be in [0, 2), got 2", table.where(2));
}

TEST_CASE("table: a number is never guessed") {
  const auto numbers = [](const std::string& rows) { return table_of("a.tsv", "id\tn\n" + rows).numbers("n"); };
  CHECK(numbers("a\t1,250\nb\t-0,5\n") == std::vector{1.25, -0.5});
  CHECK(table_of("a.csv", "id;n\na;1,250\n").numbers("n") == std::vector{1.25});
  CHECK_ERROR("line 3: column \"n\" must not mix decimal commas and points", numbers("a\t1,5\nb\t1.234\n"));
  for (const std::string cell : {"1,250", "nan", "inf", "1e999", "3 kg", "+-1"}) {
    CHECK_ERROR("must hold a finite number", numbers("a\t" + cell));
  }
}

TEST_CASE("table: dotted names reach into JSON") {
  const Table table = table_of(
      "a.jsonl", R"({"q": {"stem": "a", "choices": [{"text": "x", "n": 1}, {"text": "y"}]}, "ok": true, "a.b": 1.0}

{"q": {"stem": "b", "choices": []}, "ok": null, "a.b": 2.5, "grid": [[1]]})");
  CHECK(table.columns() == TextColumn{"a.b", "grid", "ok", "q.choices.n", "q.choices.text", "q.stem"});
  CHECK(table.texts("Q.Stem") == TextColumn{"a", "b"});
  CHECK(table.texts("a.b") == TextColumn{"1", "2.5"});
  CHECK(table.texts("ok", true) == TextColumn{"true", ""});
  CHECK(table.lists("q.choices.text") == ListColumn{{"x", "y"}, {}});
  CHECK_ERROR("a.jsonl: line 3: column \"ok\" is missing", table.texts("ok"));
  CHECK_ERROR("line 1: column \"q.choices.n\" is missing from item 2 of its list", table.lists("q.choices.n"));
  CHECK_ERROR("column \"q.choices.text\" must hold one value, got a list", table.texts("q.choices.text"));
  CHECK_ERROR("line 3: column \"grid\" holds lists within a list", table.texts("grid", true));
}

TEST_CASE("table: bad JSON is named with its place") {
  CHECK_ERROR("a.jsonl: line 2: not valid JSON: parse error at column 7", table_of("a.jsonl", "{}\n{\"a\": }\n"));
  CHECK_ERROR("a.json: not valid JSON: parse error at line 3", table_of("a.json", "[\n{},\n]"));
  CHECK_ERROR("a.json: item 2: a row must be a JSON object, got string", table_of("a.json", R"([{}, "x"])"));
  CHECK_ERROR("item 2: column \"a\" holds an object", table_of("a.json", R"([{"a": 1}, {"a": {"b": 1}}])").texts("a"));
  CHECK_ERROR("item 1: column \"A\" fits more than one key", table_of("a.json", R"([{"a": 1, "A": 2}])").texts("a"));
  CHECK_ERROR("must not nest deeper", table_of("a.json", std::string(100'000, '[')));
  CHECK_ERROR("a.json: the file holds no rows", table_of("a.json", "[]"));
}

TEST_CASE("table: SQuAD has a row for each question") {
  const Table table = table_of("a.json", R"({"version": "2", "data": [{"title": "T", "paragraphs": [
      {"context": " Al met Bo.", "qas": [
        {"id": "q1", "question": "Who?", "answers": [{"text": "Al", "answer_start": 1}, {"text": "Bo", "answer_start": 8}]},
        {"id": "q2", "question": "Why?", "is_impossible": true}]}]}]})");
  CHECK(table.texts("question") == TextColumn{"Who?", "Why?"});
  CHECK(table.texts("context") == TextColumn(2, " Al met Bo."));
  CHECK(table.lists("answers.text") == ListColumn{{"Al", "Bo"}, {}});
  CHECK(table.lists("answers.answer_start") == ListColumn{{"1", "8"}, {}});
  CHECK(table.where(1).ends_with("a.json: question 2 (id \"q2\")"));
  CHECK_ERROR("article 2: SQuAD's array \"qas\" is missing",
              table_of("a.json", R"({"data": [{"paragraphs": []}, {"paragraphs": [{}]}]})"));
}

TEST_CASE("table: CoNLL has a row for each sentence") {
  const std::pair<const char*, std::string_view> files[] = {
      {"a.conll", "#\tO\n\"\tO\n\t\nAl\tB-person\n"},
      {"a.CONLL", "# id = 1\r\n# O\r\n\"  O \r\n\r\n\r\n# note\r\nAl B-person"},
      {"a.txt", "-DOCSTART- -X- -X- O\n\n# SYM X O\n\" SYM X O\n\nAl NNP B-NP B-person\n\n"},
      {"a.tsv", "#\tO\t\n\"\tO\t\n\nAl\tB-person\t\n"},
  };
  for (const auto& file : files) {
    CAPTURE(file.second);
    const Table table = table_of(file.first, file.second);
    CHECK(table.lists("tokens") == ListColumn{{"#", "\""}, {"Al"}});
    CHECK(table.lists("tags") == ListColumn{{"O", "O"}, {"B-person"}});
  }
  CHECK(table_of("a.conll", "\na\tO\n\nNew York\tB-place\n").where(1).ends_with("a.conll: line 4"));
  CHECK_ERROR("line 2: expected a token and its tag, got one field", table_of("a.conll", "a\tO\n\tO\n"));
  CHECK_ERROR("line 2: expected 2 fields as on most lines, got 3", table_of("a.conll", "a O\nNew York B-x\nb O\n"));
  CHECK_ERROR("the first field numbers the tokens", table_of("a.conll", "1 Al B-x\n2 ran O\n"));
}

TEST_CASE("table: a folder for each class") {
  const testing::TemporaryFolder folder;
  CHECK_ERROR("expected a folder of text files for each class, got none", read_table(folder.path()));
  for (const char* name : {"pos", "neg", ".git"}) detail::create_folder(folder / name);
  for (const char* name : {"README", "pos/.DS_Store", ".git/HEAD"}) folder.with(name, "\xFF");
  folder.with("pos/b.txt", "\uFEFFFine.\r\nTruly.\r\n");
  folder.with("pos/a.txt", "Good.");
  folder.with("neg/c.txt", "Bad.\n");
  const Table table = read_table(folder.path());
  CHECK(table.texts("text") == TextColumn{"Bad.", "Good.", "Fine.\nTruly."});
  CHECK(table.texts("label") == TextColumn{"neg", "pos", "pos"});
  CHECK(table.where(0) == (folder / "neg/c.txt").string());
  detail::create_folder(folder / "pos/more");
  CHECK_ERROR("more: a class's folder must hold only files", read_table(folder.path()));
}

TEST_CASE("table: threads read a long file as one does, also where a stray quote misleads them") {
  std::mt19937 random(5);
  for (const std::string first : {"plain", "a 5\" disk"}) {
    TextColumn texts{first};
    std::string bytes = "text,label\n" + first + ",x\n";
    while (texts.size() < 4000) {
      bytes += '"';
      for (const char byte : texts.emplace_back("a\n" + random_cell(random) + "z"))
        bytes.append(byte == '"' ? 2 : 1, byte);
      bytes += "\",x\n";
    }
    for (const Index threads : {1, 2, 5}) {
      const testing::Threads pool(threads);
      CHECK(table_of("long.csv", bytes).texts("text") == texts);
    }
  }
}
