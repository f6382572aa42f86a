#pragma once

#include <sys/file.h>

#include "heed/train/checkpoint.hpp"
#include "heed/train/ranks.hpp"

namespace heed {

/// What to do about an earlier run in a folder, and who trains.
struct RunOptions {
  bool resume = false;             ///< Goes on from the folder's checkpoint, or starts afresh if it has none.
  bool overwrite = false;          ///< Discards an earlier run.
  Json settings = Json::object();  ///< Named values that a resumed run must repeat, such as a hash of its data.
  std::shared_ptr<Ranks> ranks = std::make_shared<Ranks>();  ///< Who trains. All must see the folder of rank 0.
};

/// The folder of one training run. Opening it locks out other trainers, and refuses to harm an earlier run, so it is
/// then safe to write files of your own there.
class RunFolder {
 public:
  explicit RunFolder(Path path, const RunOptions& options = {})
      : path_(std::move(path)), settings_(options.settings), ranks_(options.ranks) {
    require(!options.resume || !options.overwrite, path_.string(), ": a run cannot both resume and overwrite");
    require(settings_.is_object(), path_.string(), ": the settings must be a JSON object, got ", settings_);
    require(ranks_ != nullptr, path_.string(), ": the ranks must not be null");
    path_ = ranks_->exchange(path_.native())[0].get<std::string>();
    write([&] { claim(options); });
  }

  /// Runs `action` on rank 0, which alone writes to the folder, while any other ranks wait.
  void write(FunctionRef<void()> action) const {
    if (ranks_->rank() == 0) action();
    ranks_->exchange(nullptr);
  }

  /// Who trains.
  Ranks& ranks() const { return *ranks_; }
  /// The folder itself.
  const Path& path() const { return path_; }
  /// What a resumed run must repeat.
  const Json& settings() const { return settings_; }

  /// The file of the best model.
  Path model() const { return path_ / "model.safetensors"; }
  /// That of its learning weights, while a model with a format of its own trains on.
  Path best() const { return path_ / "best.safetensors"; }
  /// That of all that resuming needs.
  Path checkpoint() const { return path_ / "checkpoint.safetensors"; }
  /// That of the records, one a line.
  Path metrics() const { return path_ / "metrics.jsonl"; }
  /// That of the charts.
  Path report() const { return path_ / "report.html"; }

 private:
  void claim(const RunOptions& options) {
    detail::create_folder(path_);
    lock_ = detail::open_file(path_, "re");
    require(::flock(::fileno(lock_.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK, path_.string(),
            ": another trainer is using this folder");
    if (options.resume && exists(checkpoint())) {
      require_same_settings(detail::with_description(SafetensorsReader(checkpoint()), detail::state_in).settings);
      return;
    }
    // A model is only ever saved after a checkpoint, so metrics alone are those of a run that died early.
    const bool used = exists(model()) || exists(checkpoint()) ||
                      (!options.resume && (exists(metrics()) || exists(path_ / "config.json")));
    require(!used || options.overwrite, path_.string(),
            options.resume ? ": there is a model but no checkpoint to resume from; overwrite it"
                           : ": the folder holds an earlier run; resume it, overwrite it",
            ", or choose another folder");
    for (const Path& file : {model(), best(), checkpoint(), metrics(), report()}) detail::remove_file(file);
  }

  void require_same_settings(const Json& earlier) const {
    for (const Json* side : {&earlier, &settings_}) {
      for (const auto& item : side->items()) {
        const Json before = earlier.value(item.key(), Json());
        const Json now = settings_.value(item.key(), Json());
        require(before == now, path_.string(), ": cannot resume with another ", item.key(), ": it was ", before,
                " and is now ", now);
      }
    }
  }

  Path path_;
  Json settings_;
  std::shared_ptr<Ranks> ranks_;
  detail::File lock_;
};

}  // namespace heed
