// The browser's storage, or a stand-in for this page's lifetime where its settings block it.

function open(name) {
  try {
    return window[name] ?? {};
  } catch {
    return {};
  }
}

export const allTabs = open("localStorage");
export const thisTab = open("sessionStorage");
