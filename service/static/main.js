// Asks for the key, then starts the parts of the page.

import { startAnalysis } from "./analysis.js";
import { forgetKey, keptKey, useKey } from "./api.js";
import { $, onSubmit } from "./dom.js";
import { startEarlier } from "./earlier.js";
import { startJob } from "./job.js";
import { startUpload } from "./upload.js";

async function enter(key) {
  try {
    await useKey(key);
  } catch (problem) {
    return askForKey(
      problem.status === 401 ? "The service does not know that key." : problem.message,
    );
  }
  if (!$("#entrance")) return; // submitted twice
  $("#entrance").remove();
  $("#workspace").hidden = $("#to-jobs").hidden = $("#forget").hidden = false;
  $("#files").focus();
  for (const start of [startUpload, startAnalysis, startJob, startEarlier]) start();
}

function askForKey(error = "") {
  $("#entrance").hidden = false;
  $("#key-error").textContent = error;
  $("#key").ariaInvalid = error ? "true" : null;
  $("#key").select();
  $("#key").focus();
}

$("#to-jobs").onclick = () => $("#jobs-title").focus();
$("#forget").onclick = forgetKey;
onSubmit($("#entrance"), () => enter($("#key").value.trim()));
if (keptKey()) enter(keptKey());
else askForKey();
