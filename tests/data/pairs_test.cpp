#include "heed/data/pairs.hpp"

#include <string_view>
#include <vector>

#include "support/errors.hpp"
#include "support/files.hpp"

using namespace heed;
using namespace std::string_view_literals;

namespace {

using Pairs = std::vector<TextPair>;

Pairs pairs_of(std::string_view bytes) { return read_pairs(testing::TemporaryFolder().with("pairs.txt", bytes)); }

}  // namespace

TEST_CASE("pairs: files as people save them read like a clean one") {
  for (const std::string_view bytes : {
           "Yes, sir.\tSí, señor.\nWhy?\t¿Por qué?\n",
           "Yes, sir.\tSí, señor.\r\nWhy?\t¿Por qué?",
           "Yes, sir.\tSí, señor.\rWhy?\t¿Por qué?\r",
           "\uFEFFYes, sir.\tSí, señor.\n\uFEFFWhy?\t¿Por qué?\n",
           "\nYes, sir.\tSí, señor.\t\t\n \t\n Why? \t ¿Por qué?\n\n",
           "Yes, sir.\tSí, señor.\tcredit\nWhy?\t¿Por qué?\tcredit\n",
           "\"Yes, sir.\"\t\"Sí, señor.\"\t\"\"\n\"Why?\"\t\"¿Por qué?\"\n",
       }) {
    CAPTURE(bytes);
    CHECK(pairs_of(bytes) == Pairs{{"Yes, sir.", "Sí, señor."}, {"Why?", "¿Por qué?"}});
  }
}

TEST_CASE("pairs: quotes are text unless a spreadsheet wrote them") {
  const Pairs expected = {{"\"No,\" I said.", "\"No\""}, {"Go.", "Ve."}};
  CHECK(pairs_of("\"No,\" I said.\t\"No\"\nGo.\tVe.") == expected);
  CHECK(pairs_of("\"\"\"No,\"\" I said.\"\t\"\"\"No\"\"\"\nGo.\tVe.") == expected);
  CHECK_ERROR("line 2: the quotes around a whole column may be text", pairs_of("Go.\tVe.\n\"No, sir.\"\tNo."));
}

TEST_CASE("pairs: a bad line is named with its cause") {
  CHECK_ERROR("pairs.txt: line 3: expected a source, a tab and a target", pairs_of("Go.\tVe.\r\n\r\nRun.\t\r\n"));
  CHECK_ERROR("is it a title", pairs_of("My sentences\t\nGo.\tVe.\n"));
  CHECK_ERROR("another separator", pairs_of("Go.;Ve.\n"));
  CHECK_ERROR("line 1: the source is empty", pairs_of("\tVe.\n"));
  CHECK_ERROR("line 1: the target is empty", pairs_of("Go.\t\tcredit\n"));
  CHECK_ERROR("line 2: expected 2 columns as on line 1, got 3", pairs_of("Go.\tVe.\nRun\tnow.\tCorre.\n"));
  CHECK_ERROR("line 1: expected 2 or 3 tab-separated columns, got 4", pairs_of("7\tGo.\t8\tVe.\n"));
  CHECK_ERROR("pairs.txt: the file holds no pairs", pairs_of("\n"));
}

TEST_CASE("pairs: a header and row numbers are not taken for text") {
  CHECK_ERROR("line 1: \"English\" and \"Spanish\" look like a header", pairs_of("English\tSpanish\nGo.\tVe.\n"));
  CHECK_ERROR("look like a header", pairs_of("source_text\ttarget_text\nGo.\tVe.\n"));
  CHECK_ERROR("the first column holds row numbers", pairs_of("id\ten\tes\n1\tGo.\tVe.\n"));
  CHECK(pairs_of("English\tinglés\n1\tuno\n").size() == 2);
}

TEST_CASE("pairs: other encodings are refused") {
  CHECK_ERROR("pairs.txt: line 2: the text is not UTF-8", pairs_of("Go.\tVe.\nYes.\tS\xED.\n"));
  CHECK_ERROR("line 1: the text is not UTF-8", pairs_of("\xFF\xFEx\0\t\0y\0"sv));
  CHECK_ERROR("line 1: the text is not UTF-8", pairs_of("x\0\t\0y\0"sv));
}
