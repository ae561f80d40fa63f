import pytest

from turfwatch.intake.paths import account_of, posix_path


@pytest.mark.parametrize(
    ("path", "account"),
    [
        ("/home/dev/shop", "dev"),
        ("/var/home/dev", "dev"),
        ("/mnt/c/Users/dev/shop", "dev"),
        ("C:\\Users\\dev\\shop", "dev"),
        ("/home/.cache/shop", None),
        ("/home/", None),
        ("/srv/shop/home/page", None),
    ],
)
def test_the_account_is_the_user_whose_home_holds_the_path(path, account):
    assert account_of(posix_path(path)) == account
