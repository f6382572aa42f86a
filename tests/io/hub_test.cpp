#include "heed/io/hub.hpp"

#include <chrono>
#include <filesystem>
#include <future>
#include <string>
#include <tuple>
#include <vector>

#include "support/errors.hpp"
#include "support/mock_hub.hpp"

using namespace heed;
using httplib::Request;
using httplib::Response;
using testing::MockHub;
using testing::replace_header;
namespace fs = std::filesystem;

TEST_CASE("hub: a local folder is used as it is") {
  MockHub hub;
  const testing::TemporaryFolder folder;
  fs::create_directory(folder / "1_Pooling");
  const Path file = folder.with("1_Pooling/config.json", "{}");
  const ModelFiles files(folder.path());
  CHECK(files.name() == folder.path().string());
  CHECK(files.get("1_Pooling/config.json") == file);
  CHECK(!files.find("1_Pooling"));
  CHECK_ERROR("the model has no file vocab.txt", files.get("vocab.txt"));
  CHECK(hub.server.take_requests().empty());
}

TEST_CASE("hub: a bad name is refused before any request") {
  MockHub hub;
  hub.publish({{"config.json", "{}"}});
  const ModelFiles local(hub.home.path()), remote("owner/model");
  hub.server.take_requests();
  for (const char* name : {"", "./gpt2", "../gpt2", "/no/such", "~/gpt2", "a/b/c", "gpt2/", "a--b", "a b", "a?b"}) {
    CHECK_ERROR("no such folder exists", ModelFiles(name));
  }
  const std::vector<std::string> files = {"", "..", "../x", "a/../../x", "/x", "a//b", "a\\b", {"a\0b", 3}};
  for (const std::string& file : files) {
    CHECK_ERROR("a file's name must lead down", local.find(file));
    CHECK_ERROR("a file's name must lead down", remote.get(file));
    CHECK_ERROR("a revision must be", ModelFiles("owner/model", {.revision = file}));
  }
  CHECK(hub.server.take_requests().empty());
}

TEST_CASE("hub: the cache has the layout of huggingface_hub") {
  MockHub hub;
  const std::string commit = hub.publish({{"a b/c#?%41.txt", "text"}, {"copy", "text"}, {"empty", ""}});
  const std::string etag = MockHub::etag_of("text");
  const ModelFiles files("owner/model");
  const Path file = files.get("a b/c#?%41.txt");
  CHECK(file == hub.cached("snapshots") / commit / "a b/c#?%41.txt");
  CHECK(read_file(file) == "text");
  CHECK(fs::read_symlink(file) == "../../../blobs/" + etag);
  CHECK(read_file(hub.cached("refs/main")) == commit);
  CHECK(fs::exists(hub.home / "hub/.locks/models--owner--model" / (etag + ".lock")));
  CHECK(read_file(files.get("empty")).empty());
  CHECK(!files.find("absent"));
  CHECK(fs::exists(hub.cached(".no_exist") / commit / "absent"));
  CHECK_ERROR("owner/model: the model has no file absent", files.get("absent"));

  hub.server.take_requests();
  CHECK(fs::read_symlink(files.get("copy")) == "../../blobs/" + etag);
  CHECK(hub.server.take_requests().size() == 1);

  fs::remove(hub.cached("blobs") / etag);
  CHECK(read_file(files.get("copy")) == "text");
}

TEST_CASE("hub: the environment places the cache") {
  MockHub hub;
  hub.publish({{"config.json", "{}"}});
  const auto goes_to = [&](const char* folder) {
    return ModelFiles("owner/model").get("config.json").string().starts_with((hub.home / folder).string());
  };
  hub.environment.set("HF_ENDPOINT", hub.server.url() + '/');
  hub.environment.set("HOME", hub.home.path());
  hub.environment.set("HF_HOME", std::nullopt);
  hub.environment.set("XDG_CACHE_HOME", std::nullopt);
  CHECK(goes_to(".cache/huggingface/hub/models--"));
  for (const auto& [name, value, folder] : {std::tuple{"XDG_CACHE_HOME", "~/xdg", "xdg/huggingface/hub/models--"},
                                            {"HF_HOME", "~/home", "home/hub/models--"},
                                            {"HUGGINGFACE_HUB_CACHE", "~/old", "old/models--"},
                                            {"HF_HUB_CACHE", "~/new", "new/models--"}}) {
    hub.environment.set(name, value);
    CHECK(goes_to(folder));
  }
  hub.environment.set("HF_HUB_CACHE", hub.home.with("file", ""));
  CHECK_ERROR("cannot create", goes_to("file"));
}

TEST_CASE("hub: all files come from one commit") {
  MockHub hub;
  const std::string first = hub.publish({{"config.json", "old"}, {"weights", "old weights"}});
  const ModelFiles before("owner/model");
  CHECK(read_file(before.get("config.json")) == "old");
  const std::string second = hub.publish({{"config.json", "new"}, {"weights", "new weights"}, {"more", ""}});
  CHECK(read_file(before.get("weights")) == "old weights");
  CHECK(!before.find("more"));

  const ModelFiles after("owner/model");
  CHECK(read_file(hub.cached("refs/main")) == first);
  CHECK(read_file(after.get("weights")) == "new weights");
  CHECK(read_file(hub.cached("refs/main")) == second);

  hub.server.take_requests();
  CHECK(read_file(ModelFiles("owner/model", {.revision = first}).get("weights")) == "old weights");
  CHECK(hub.server.take_requests().empty());

  hub.tamper = [&](const Request&, Response& response) { replace_header(response, "X-Repo-Commit", first); };
  CHECK_ERROR("the hub must serve commit bbbb", after.find("more"));
}

TEST_CASE("hub: a warm cache takes one request, and works without the hub") {
  MockHub hub;
  hub.publish({{"config.json", "{}"}, {"weights", "123"}, {"unused", ""}});
  hub.environment.set("HF_HUB_ETAG_TIMEOUT", "1500000000");
  const auto load = [](const HubOptions& options = {}) {
    const ModelFiles files("owner/model", options);
    CHECK(!files.find("absent"));
    CHECK(read_file(files.get("weights")) == "123");
    return files;
  };
  load();
  hub.server.take_requests();

  SUBCASE("online") {
    load();
    CHECK(hub.server.take_requests().size() == 1);
  }
  SUBCASE("offline") {
    CHECK(!load({.offline = true}).find("unused"));
    hub.environment.set("HF_HUB_OFFLINE", "True");
    CHECK_ERROR("owner/model: unused is not in the cache, and offline mode is on", load().get("unused"));
    CHECK_ERROR("offline mode is on", ModelFiles("owner/other"));
    CHECK(hub.server.take_requests().empty());
  }
  SUBCASE("a hub that fails leaves no note of absence") {
    hub.tamper = [](const Request&, Response& response) { response.status = 503; };
    CHECK(!load().find("unused"));
    CHECK_ERROR("answered 503: try again later", load().get("unused"));
    hub.tamper = [](const Request&, Response&) {};
    CHECK(load().find("unused"));
  }
  SUBCASE("a hub that cannot be reached") {
    hub.environment.set("HF_ENDPOINT", "https" + hub.server.url().substr(4));
    hub.environment.set("HF_HUB_ETAG_TIMEOUT", "1");
    CHECK_ERROR("the connection to https://127.0.0.1", load().get("unused"));
  }
  SUBCASE("a hub that is silent") {
    std::promise<void> loaded;
    hub.tamper = [done = loaded.get_future().share()](const Request&, Response&) {
      done.wait_for(std::chrono::seconds(30));
    };
    const auto start = std::chrono::steady_clock::now();
    load();
    CHECK(std::chrono::steady_clock::now() - start < std::chrono::seconds(9));
    loaded.set_value();
  }
}

TEST_CASE("hub: a mirror's bare 404 means that the file is absent") {
  MockHub hub;
  hub.publish({{"config.json", "{}"}});
  hub.tamper = [](const Request&, Response& response) {
    if (response.status == 404) response.headers.clear();
  };
  CHECK(!ModelFiles("owner/model").find("absent"));
}

TEST_CASE("hub: a refusal names the model and says what to do") {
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

TEST_CASE("hub: no name in a reply leads outside the cache") {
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

TEST_CASE("hub: the token comes from the options, the environment or a file") {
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

TEST_CASE("hub: redirects are followed, and the token stays with the hub") {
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
