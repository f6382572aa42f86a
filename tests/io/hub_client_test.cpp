#include <filesystem>
#include <string>
#include <tuple>

#include "heed/io/hub.hpp"
#include "support/errors.hpp"
#include "support/mock_hub.hpp"

using namespace heed;
using httplib::Request;
using httplib::Response;
using testing::MockHub;
using testing::replace_header;
namespace fs = std::filesystem;

TEST_CASE("hub client: a mirror's bare 404 means that the file is absent") {
  MockHub hub;
  hub.publish({{"config.json", "{}"}});
  hub.tamper = [](const Request&, Response& response) {
    if (response.status == 404) response.headers.clear();
  };
  CHECK(!ModelFiles("owner/model").find("absent"));
}

TEST_CASE("hub client: a refusal names the model and says what to do") {
  MockHub hub;
  hub.publish({{"config.json", "{}"}});
  CHECK_ERROR("owner/typo: no such folder exists", ModelFiles("owner/typo"));
  CHECK_ERROR("unknown or private. Check its name; if that is right, set HF_TOKEN", ModelFiles("owner/typo"));
  CHECK_ERROR("check that your token is valid", ModelFiles("owner/typo", {.token = "hf_old"}));
  CHECK_ERROR("no such revision", ModelFiles("owner/model", {.revision = "refs/pr/1"}));

  const ModelFiles files("owner/model");
  for (const auto& [status, code, message] : {std::tuple{401, "GatedRepo", "gated. Ask for access at http://"},
                                              {403, "GatedRepo", "/owner/model, and set HF_TOKEN"},
                                              {403, "", "answered 403: the model is unknown or private"},
                                              {404, "RepoNotFound", "answered 404: the model is unknown or private"},
                                              {429, "", "answered 429: try again later"}}) {
    hub.tamper = [status, code](const Request&, Response& response) {
      response.status = status;
      response.set_header("X-Error-Code", code);
    };
    CHECK_ERROR(message, ModelFiles("owner/model"));
    CHECK_ERROR(message, files.find("config.json"));
  }
  hub.environment.set("HF_HUB_ETAG_TIMEOUT", "soon");
  CHECK_ERROR("HF_HUB_ETAG_TIMEOUT: must be a whole number of seconds, got \"soon\"", ModelFiles("owner/model"));
}

TEST_CASE("hub client: no name in a reply leads outside the cache") {
  MockHub hub;
  hub.publish({{"config.json", "{}"}});
  for (const char* header : {"ETag", "X-Linked-Etag", "X-Repo-Commit"}) {
    for (const char* name : {"../../../outside", "..", "a/b"}) {
      hub.tamper = [=](const Request&, Response& response) { replace_header(response, header, name); };
      CHECK_ERROR("must be a", ModelFiles("owner/model").get("config.json"));
    }
  }
  CHECK(fs::is_empty(hub.home.path()));
}

TEST_CASE("hub client: the token comes from the options, the environment or a file") {
  MockHub hub;
  hub.publish({{"config.json", "{}"}});
  const auto sent = [&](const HubOptions& options = {}) {
    const ModelFiles files("owner/model", options);
    return hub.server.take_requests().back().get_header_value("Authorization");
  };
  CHECK(sent().empty());
  hub.home.with("token", "hf_stored\n");
  CHECK(sent() == "Bearer hf_stored");
  hub.environment.set("HF_TOKEN_PATH", hub.home.with("other", "hf_other\r\n"));
  CHECK(sent() == "Bearer hf_other");
  hub.environment.set("HF_TOKEN", "hf_variable");
  CHECK(sent() == "Bearer hf_variable");
  hub.environment.set("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
  CHECK(sent().empty());
  CHECK(sent({.token = "hf_given"}) == "Bearer hf_given");
}

TEST_CASE("hub client: redirects are followed, and the token stays with the hub") {
  MockHub hub;
  const std::string commit = hub.publish({{"config.json", "{}"}});
  testing::LocalServer store([](const Request&, Response& response) { response.set_content("large", "text/plain"); });
  std::string location = store.url() + "/signed";
  hub.tamper = [&](const Request& request, Response& response) {
    if (request.path.starts_with("/model/")) {  // An old name of the model.
      response.headers.clear();
      response.set_redirect("/owner" + request.path, 307);
    } else if (request.path.ends_with(".bin")) {
      response.headers = {{"X-Repo-Commit", commit}, {"X-Linked-Size", "5"}};
      response.set_header("X-Linked-Etag", "W/\"" + Path(request.path).stem().string() + '"');
      response.set_redirect(location);
    }
  };
  const ModelFiles files("model", {.token = "hf_secret"});
  CHECK(read_file(files.get("config.json")) == "{}");
  CHECK(read_file(files.get("weights.bin")) == "large");
  CHECK(fs::read_symlink(files.get("weights.bin")) == "../../blobs/weights");
  for (const Request& request : hub.server.take_requests()) {
    CHECK(request.get_header_value("Authorization") == "Bearer hf_secret");
  }
  const auto at_store = store.take_requests();
  REQUIRE(at_store.size() == 1);
  CHECK(!at_store[0].has_header("Authorization"));

  location = "file://" + hub.home.with("local", "local").string();
  CHECK_ERROR("\"file\"", files.get("other.bin"));
  location = "other.bin";
  CHECK_ERROR("redirects", files.get("other.bin"));
}
