/* SPDX-License-Identifier: GPL-2.0 */
#ifndef IN_LIBRARY_H
#define IN_LIBRARY_H

void entry(void);

#endif /* IN_LIBRARY_H */
