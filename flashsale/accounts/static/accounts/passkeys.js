// allauth would tell only the console when a passkey is refused or cancelled.
document.addEventListener("allauth.error", () => {
  document.getElementById("passkey-error").style.display = "";
});
