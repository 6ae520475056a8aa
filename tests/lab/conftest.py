import pytest


@pytest.fixture(params=["Social_Network_Ads.csv", "Social_Network_Ads_5col.csv"])
def customer_file(request, need_data):
    return need_data(request.param)
