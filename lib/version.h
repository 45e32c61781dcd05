/* The Makefile reads the version from this file too. */
#ifndef GRAPHOPT_LIB_VERSION_H
#define GRAPHOPT_LIB_VERSION_H

#define GRAPHOPT_VERSION "1.0.0"

#endif
