import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.chrome.service import Service

FLAGS = (
    "--headless --window-size=1280,900 --no-first-run --disable-quic --disable-background-networking "
    "--disable-component-update --disable-sync --disable-gpu --disable-smooth-scrolling "
    "--disable-features=BackForwardCache"  # so that Back loads the page anew, as it does for files in other browsers
)


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium with no network."""
    driver_path = shutil.which("chromedriver")
    if not driver_path:
        pytest.skip("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in FLAGS.split():
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options=options, service=Service(driver_path)) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


COUNT_PIXELS = """
const [canvas, name] = arguments;
const [red, green, blue] = colour(name).trim().slice(1).match(/../g).map((hex) => parseInt(hex, 16));
const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
let count = 0;
for (let i = 0; i < data.length; i += 4) {
  const apart = Math.abs(data[i] - red) + Math.abs(data[i + 1] - green) + Math.abs(data[i + 2] - blue);
  if (data[i + 3] > 100 && apart < 24) count++;
}
return count;
"""


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, file):
        self.browser.get(file.as_uri())

    def pause(self):
        """At the first frame."""
        self["#seek"].send_keys(Keys.END, Keys.HOME)

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return [element.text for element in self.browser.find_elements("css selector", selector)]

    def value(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def pixels(self, selector, colour):
        """How many of a canvas's pixels have one of the page's colours."""
        return self.browser.execute_script(COUNT_PIXELS, self[selector], colour)


@pytest.fixture
def page(browser):
    """No test may leave an error in the browser's console."""
    browser.set_window_size(1280, 900)
    yield Page(browser)
    assert browser.get_log("browser") == []
