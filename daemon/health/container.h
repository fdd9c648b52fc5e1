/* Which kind of container this is, and what is its own. */
#pragma once

#include "answer/containers.h"
#include "answer/environment.h"
#include "host/host.h"

/* NULL outside a container. For a question, inquiry_machine()->container has the result. */
const ContainerKind *container_of(Host *host, Environment environment, bool wsl);

/* Whether it has the host's nodes as a whole, so that having a GPU's shows no wish to use that. */
bool has_every_device(Host *host, const ContainerKind *kind);

/* Whether a file is a part of the container's image, as opposed to mounted into it, alone or with its folder.
 * In an image that is not running, every file is. */
bool is_part_of_image(Host *host, const Node *file);
