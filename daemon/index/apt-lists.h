/* What apt could install, as of its last update. */
#pragma once

#include "formats/system-package.h"
#include "host/host.h"

/* Every version of the non-free packages of NVIDIA's driver; or none, if a list that may have some cannot be
 * read or is compressed. A distribution's large lists of free software are passed over. */
SystemPackages apt_driver_offers(Host *host);
