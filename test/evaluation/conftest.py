import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = (
    "--headless --window-size=1280,900 --no-first-run --disable-quic --disable-background-networking "
    "--disable-component-update --disable-sync --use-angle=swiftshader --enable-unsafe-swiftshader"
)


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium with software WebGL and no network."""
    driver_path = shutil.which("chromedriver")
    if not driver_path:
        pytest.skip("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options=options, service=Service(driver_path)) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver
