// A program outside the project, built against an installed linalgd. Prints 2.5.
#include <iostream>

#include "linalgd/client.h"

int main() {
  absl::StatusOr<linalgd::Session> session = linalgd::Session::Local();
  std::cout << session.value().Full({3, 4}, 2.5)->Mean()->Read()->values<double>()[0] << '\n';
}
