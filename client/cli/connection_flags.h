#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/connection.h"

namespace linalgd::cli {

// Adds the flags that say which server to use, and how. A token has no flag of its own, since other
// users can read a command line.
inline void DefineConnection(CLI::App& app, ConnectionFlags& flags) {
  CLI::Option* address =
      app.add_option("--address", flags.address,
                     "The server (default: $LINALGD_ADDRESS, or else 127.0.0.1:50051)")
          ->type_name("HOST:PORT|unix:PATH");
  app.add_flag("--local", flags.local, "Start a private server for this command")
      ->excludes(address);
  app.add_option("--device", flags.device, "One of its devices (default: that with the most room)")
      ->type_name("ID");
  app.add_option("--replica", flags.replica, "Behind a proxy, the server to talk to")
      ->type_name("NAME");
  app.add_option("--token-file", flags.token_file,
                 "Holds the token (default: $LINALGD_TOKEN is it)")
      ->type_name("FILE");
  app.add_flag("--tls", flags.tls.enabled,
               "Use TLS, as each of the next three implies ($LINALGD_TLS=1)");
  app.add_option("--tls-ca", flags.tls.ca_file, "Who vouches for the server ($LINALGD_TLS_CA)")
      ->type_name("FILE");
  app.add_option("--tls-cert", flags.tls.cert_file, "This client's certificate ($LINALGD_TLS_CERT)")
      ->type_name("FILE");
  app.add_option("--tls-key", flags.tls.key_file, "Its key ($LINALGD_TLS_KEY)")->type_name("FILE");
}

}  // namespace linalgd::cli
