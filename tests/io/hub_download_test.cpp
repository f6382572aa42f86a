#include <algorithm>
#include <filesystem>
#include <future>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "heed/io/hub.hpp"
#include "support/errors.hpp"
#include "support/mock_hub.hpp"

using namespace heed;
using httplib::Request;
using httplib::Response;
using testing::MockHub;
namespace fs = std::filesystem;

namespace {

/// A model with one file, in which no stretch is like another.
struct Download {
  Download() {
    for (int line = 0; weights.size() < 100'000; ++line) weights += to_text(line, '\n');
    hub.publish({{"weights", weights}});
    blob = hub.cached("blobs") / MockHub::etag_of(weights);
    partial = blob.string() + ".incomplete";
  }

  /// Leaves the replies to HEAD as they are.
  void on_get(const httplib::Server::Handler& tamper) {
    hub.tamper = [tamper](const Request& request, Response& response) {
      if (request.method == "GET") tamper(request, response);
    };
  }

  /// Makes each reply break off after some bytes, once `wait` has returned.
  void cut_after(std::size_t count, const std::function<void()>& wait = [] {}) {
    on_get([=](const Request&, Response& response) {
      const std::string body = std::exchange(response.body, "");
      response.set_content_provider(body.size(), "text/plain", [=](std::size_t start, std::size_t rest, auto& sink) {
        sink.write(body.data() + start, std::min(count, rest));
        wait();
        return rest <= count;
      });
    });
  }

  /// The `Range` header of each GET since the last call.
  std::vector<std::string> take_ranges() {
    std::vector<std::string> ranges;
    for (const Request& request : hub.server.take_requests()) {
      if (request.method == "GET") ranges.push_back(request.get_header_value("Range"));
    }
    return ranges;
  }

  static std::string fetch(const HubOptions& options = {}) {
    return read_file(ModelFiles("owner/model", options).get("weights"));
  }

  /// After a failure nothing looks whole, and a healthy hub gives the right bytes.
  void check_recovery() {
    CHECK(!fs::exists(blob));
    CHECK(!fs::exists(hub.cached("snapshots")));
    hub.tamper = [](const Request&, Response&) {};
    CHECK((fetch() == weights));
    CHECK(!fs::exists(partial));
  }

  MockHub hub;
  std::string weights;
  Path blob, partial;
};

}  // namespace

TEST_CASE_FIXTURE(Download, "hub download: one that is cut off goes on where it stopped") {
  cut_after(40'000);
  CHECK((fetch() == weights));
  CHECK(take_ranges() == std::vector<std::string>{"", "bytes=40000-", "bytes=80000-"});
}

TEST_CASE_FIXTURE(Download, "hub download: a later call resumes what three attempts left") {
  cut_after(1000);
  CHECK_ERROR("owner/model: cannot download weights: the connection to", fetch());
  take_ranges();
  check_recovery();
  CHECK(take_ranges() == std::vector<std::string>{"bytes=3000-"});
}

TEST_CASE_FIXTURE(Download, "hub download: a stall ends the attempt") {
  hub.environment.set("HF_HUB_DOWNLOAD_TIMEOUT", "1");
  std::promise<void> fetched;
  cut_after(0, [done = fetched.get_future().share()] { done.wait_for(std::chrono::seconds(30)); });
  CHECK_ERROR("too slow", fetch());
  fetched.set_value();
  check_recovery();
}

TEST_CASE_FIXTURE(Download, "hub download: a wrong length or an error page is not kept") {
  SUBCASE("too short") {
    on_get([](const Request&, Response& response) { response.body = "Please log in"; });
    CHECK_ERROR("bytes, got 13", fetch());
  }
  SUBCASE("too long") {
    on_get([](const Request&, Response& response) { response.body.insert(0, "more"); });
    CHECK_ERROR("cannot download weights: expected", fetch());
  }
  SUBCASE("an error page of the right length") {
    on_get([](const Request&, Response& response) {
      response.status = 500;
      std::ranges::fill(response.body, '!');
    });
    CHECK_ERROR("answered 500", fetch());
  }
  check_recovery();
}

TEST_CASE_FIXTURE(Download, "hub download: what a killed process left is used or replaced") {
  fs::create_directories(partial.parent_path());
  SUBCASE("a part") { write_file(partial, weights.substr(0, 777)); }
  SUBCASE("everything") { write_file(partial, weights); }
  SUBCASE("too much") { write_file(partial, weights + "more"); }
  SUBCASE("a part, and a server without ranges") {
    write_file(partial, weights.substr(0, 777));
    on_get([](const Request& request, Response&) { const_cast<Request&>(request).ranges.clear(); });
  }
  CHECK((fetch() == weights));
}

TEST_CASE_FIXTURE(Download, "hub download: several at once fetch the file once") {
  std::vector<std::future<std::string>> results(4);
  for (auto& result : results) result = std::async(std::launch::async, [] { return fetch(); });
  for (auto& result : results) CHECK((result.get() == weights));
  CHECK(take_ranges().size() == 1);
}

TEST_CASE_FIXTURE(Download, "hub download: progress is shown only when asked for") {
  const auto printed = [&](const HubOptions& options) {
    fs::remove(blob);
    std::ostringstream text;
    const auto restore = [before = std::cerr.rdbuf(text.rdbuf())](std::ostream* stream) { stream->rdbuf(before); };
    const std::unique_ptr<std::ostream, decltype(restore)> captured(&std::cerr, restore);
    fetch(options);
    return text.str();
  };
  CHECK(printed({}).empty());
  CHECK(printed({.show_progress = true}).find("100% of 100.0 kB") != std::string::npos);
  hub.environment.set("HF_HUB_DISABLE_PROGRESS_BARS", "1");
  CHECK(printed({.show_progress = true}).empty());
}

TEST_CASE("hub download: progress is a bar on a terminal and lines elsewhere") {
  const auto shown = [](bool is_terminal) {
    std::ostringstream text;
    {
      detail::hub::DownloadBar bar(text, is_terminal, "weights", 2'500'000);
      bar.update(1'250'000);
      bar.update(2'500'000);
    }
    return text.str();
  };
  CHECK(shown(false) == "downloading weights  50% of 2.5 MB\ndownloading weights 100% of 2.5 MB\n");
  CHECK(shown(true) ==
        "\rweights                              [===========           ]  50% of 2.5 MB"
        "\rweights                              [======================] 100% of 2.5 MB\n");
}
