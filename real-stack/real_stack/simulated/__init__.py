"""What cannot be real here: the servers, OpenShift itself, its registry and its images."""
