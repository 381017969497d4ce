async function refresh() {
  const main = document.querySelector("main");
  try {
    const response = await fetch("body");
    // A selection would not survive its text being replaced.
    if (response.ok && getSelection().isCollapsed) main.innerHTML = await response.text();
    setTimeout(refresh, 1000);
  } catch {
    setTimeout(refresh, 10000);
    main.querySelector("#state").textContent = "The run has ended, or cannot be reached. This is the last that it showed.";
  }
}
setTimeout(refresh, 1000);
