// Added to each task page: starts one seeded episode with no time limit, and reports its raw reward.
/* global core */
{
  const { episode, seed } = document.currentScript.dataset;
  const { endEpisode } = core;
  core.endEpisode = (reward, ...rest) => {
    if (core.EP_TIMER !== null) navigator.sendBeacon(`/reward?episode=${episode}&raw=${reward}`);
    endEpisode(reward, ...rest);
  };
  addEventListener("load", () => {
    core.EPISODE_MAX_TIME = 2 ** 31 - 1; // the longest that a timer can wait
    core.countdownTimer = () => {};
    document.getElementById("reward-display").style.display = "none"; // the score is not part of the task
    Math.seedrandom(seed);
    core.startEpisodeReal();
  });
}
