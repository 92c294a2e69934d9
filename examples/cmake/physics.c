#include "orbit.h"

double kinetic_energy(double mass, double speed) { return mass * speed * speed / 2; }
