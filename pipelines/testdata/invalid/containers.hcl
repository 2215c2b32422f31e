variable "key" {
  sensitive = true
  default   = ""
}

provision "container" "misspelt" {
  image    = "Not An Image" # error: is not an image's name
  port     = 8000
  mounts   = ["models"] # error: an absolute target
  shm_size = "plenty"   # error: is not a size
}

provision "container" "wider" {
  image   = "nginx"
  port    = 80
  options = ["-p8080:80"] # error: which assay decides. Set port
}

provision "container" "second_image" {
  image   = "nginx"
  port    = 80
  options = ["--privileged", "alpine"] # error: Join a value to its option
}

provision "container" "no_program" {
  image      = "nginx"
  port       = 80
  entrypoint = "" # error: command must name the program
}

provision "container" "shown" {
  image   = "nginx"
  command = [self.port, "--api-key=${var.key}"] # error: Pass it in env
}

provision "container" "proxy" {
  image   = "nginx"
  command = [self.port, provision.server.url]
  network = "bridge" # error: must be "host"
}

provision "container" "nowhere" { image = "nginx" } # error: where this container listens

provision "persistent" "server" {}

measure "m" {
  targets = [provision.server]
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {}
}
