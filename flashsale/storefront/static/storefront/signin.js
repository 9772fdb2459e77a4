// The form that asks for a code. Its challenge is solved while the shopper types.

import "./site.js";
import { prove } from "./challenge.js";

const form = document.querySelector("[data-challenge]");
const challenge = JSON.parse(form.dataset.challenge || "null");

if (challenge) {
  form.onsubmit = () => {
    form.ariaBusy = true;
    return false;
  };
  prove(challenge).then((proof) => {
    form.elements.proof.value = proof;
    form.onsubmit = null;
    if (form.ariaBusy) form.requestSubmit();
  });
}
