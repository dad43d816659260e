"""What a device says of itself."""

from fovea.properties._name import Name

__all__ = ["full_name"]

full_name = Name("FULL_DEVICE_NAME")
